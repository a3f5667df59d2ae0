package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.core.bytes.Wire;
import io.annals.core.journal.Offsets;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.JsonUtil;

/**
 * Files that are written but not committed, each as Iceberg's JSON for it.
 *
 * @param offsets how far Kafka had been read when the journal's files were closed
 * @param format the format that the tables must have for the entries in the journal's files
 */
public record WriteResult(List<String> journalFiles, Offsets offsets, int format, List<Round> rounds)
        implements Serializable {
    public static final WriteResult NOTHING = new WriteResult(List.of(), Offsets.NONE, 1, List.of());

    /** Rows that leave the history, and then files that join it. A later round may remove their rows again. */
    public record Round(List<String> files, byte[] removals) implements Serializable {}

    public boolean isEmpty() {
        return journalFiles.isEmpty() && offsets.next().isEmpty() && rounds.isEmpty();
    }

    public WriteResult and(WriteResult later) {
        return new WriteResult(
                Stream.concat(journalFiles.stream(), later.journalFiles.stream())
                        .toList(),
                offsets.then(later.offsets),
                Math.max(format, later.format),
                Stream.concat(rounds.stream(), later.rounds.stream()).toList());
    }

    /** Deletes the files, which must never be committed. */
    public void discard(Target target) {
        files(target.journal(), journalFiles)
                .forEach(file -> target.journal().io().deleteFile(file.location()));
        rounds.forEach(round -> files(target.history(), round.files)
                .forEach(file -> target.history().io().deleteFile(file.location())));
    }

    public static List<String> json(Table table, List<DataFile> files) {
        return files.stream()
                .map(file -> ContentFileParser.toJson(file, table.spec()))
                .toList();
    }

    public static List<DataFile> files(Table table, List<String> json) {
        return json.stream()
                .map(text -> (DataFile) JsonUtil.parse(text, node -> ContentFileParser.fromJson(node, table.specs())))
                .toList();
    }

    /** These bytes are part of savepoints. */
    public void write(DataOutput out) throws IOException {
        writeTexts(out, journalFiles);
        Wire.writeText(out, offsets.json());
        out.writeInt(rounds.size());
        for (Round round : rounds) {
            writeTexts(out, round.files);
            Wire.writeBytes(out, round.removals);
        }
        out.writeInt(format);
    }

    public static WriteResult read(DataInput in) throws IOException {
        WriteResult written = readFormat1(in);
        return new WriteResult(written.journalFiles, written.offsets, in.readInt(), written.rounds);
    }

    static WriteResult readFormat1(DataInput in) throws IOException {
        List<String> journalFiles = readTexts(in);
        Offsets offsets = Offsets.parse(Wire.readText(in));
        List<Round> rounds = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            rounds.add(new Round(readTexts(in), Wire.readBytes(in)));
        }
        return new WriteResult(journalFiles, offsets, 1, rounds);
    }

    private static void writeTexts(DataOutput out, List<String> texts) throws IOException {
        out.writeInt(texts.size());
        for (String text : texts) {
            Wire.writeText(out, text);
        }
    }

    private static List<String> readTexts(DataInput in) throws IOException {
        List<String> texts = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            texts.add(Wire.readText(in));
        }
        return texts;
    }
}
