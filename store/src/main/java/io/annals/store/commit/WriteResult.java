package io.annals.store.commit;

import io.annals.core.Json;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.source.Offsets;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.Leftovers;
import io.annals.store.history.Round;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.Table;

/**
 * Files that are written but not committed.
 *
 * @param journalFiles as {@link DataFileJson}
 * @param offsets how far Kafka has been read for them
 * @param lateChanges how many of their changes have edited the history at a time through which it was already complete
 */
public record WriteResult(List<String> journalFiles, Offsets offsets, List<Round> rounds, long lateChanges)
        implements Serializable {
    public static final WriteResult NOTHING = new WriteResult(List.of(), Offsets.NONE, List.of());

    public WriteResult(List<String> journalFiles, Offsets offsets, List<Round> rounds) {
        this(journalFiles, offsets, rounds, 0);
    }

    public static WriteResult of(List<String> journalFiles, Offsets offsets) {
        return new WriteResult(journalFiles, offsets, List.of());
    }

    public static WriteResult of(Round round) {
        return round.isEmpty() ? NOTHING : new WriteResult(List.of(), Offsets.NONE, List.of(round));
    }

    public boolean isEmpty() {
        return journalFiles.isEmpty() && offsets.next().isEmpty() && rounds.isEmpty();
    }

    public WriteResult and(WriteResult later) {
        return new WriteResult(
                concat(journalFiles, later.journalFiles),
                offsets.max(later.offsets),
                concat(rounds, later.rounds),
                lateChanges + later.lateChanges);
    }

    public List<String> historyFiles() {
        return rounds.stream().flatMap(round -> round.files().stream()).toList();
    }

    public List<String> removalsFiles() {
        return rounds.stream().map(Round::removalsFile).filter(Objects::nonNull).toList();
    }

    /** Deletes the files, which must never be committed. */
    public void discard(Table journal, Table history) {
        Leftovers.delete(journal, DataFileJson.read(journal, journalFiles));
        Leftovers.delete(history, DataFileJson.read(history, historyFiles()));
        Leftovers.delete(history, removalsFiles().stream());
    }

    /** These bytes are part of savepoints. */
    void write(ByteCursor out) {
        writeTexts(out, journalFiles);
        out.writeText(Json.write(offsets));
        out.writeInt(rounds.size());
        for (Round round : rounds) {
            writeTexts(out, round.files());
            out.writeBytes(round.removalsFile() == null ? round.removals() : null);
            Optional.ofNullable(round.removalsFile()).ifPresent(out::writeText);
        }
        out.writeVarint(lateChanges);
    }

    static WriteResult read(int storedFormat, ByteCursor in) {
        List<String> journalFiles = readTexts(in);
        Offsets offsets = Json.read(in.readText(), Offsets.class);
        List<Round> rounds = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            List<String> files = readTexts(in);
            byte[] removals = in.readBytesOrNull();
            rounds.add(removals != null ? new Round(files, removals) : new Round(files, new byte[0], in.readText()));
        }
        if (storedFormat == 2) {
            in.readInt(); // Format 2 noted which format the entries needed. A claim now stamps the latest.
        }
        return new WriteResult(journalFiles, offsets, rounds, storedFormat < 3 ? 0 : in.readVarint());
    }

    private static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private static void writeTexts(ByteCursor out, List<String> texts) {
        out.writeInt(texts.size());
        texts.forEach(out::writeText);
    }

    private static List<String> readTexts(ByteCursor in) {
        List<String> texts = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            texts.add(in.readText());
        }
        return texts;
    }
}
