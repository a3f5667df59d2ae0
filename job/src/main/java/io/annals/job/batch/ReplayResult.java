package io.annals.job.batch;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.core.journal.FileId;
import io.annals.core.journal.SourceTable;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.timeline.Edit;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What a replay found, or one piece of it. Pieces add up in any order. */
public final class ReplayResult implements Serializable {
    /** A file of a load has been read. */
    public record FileRead(FileId file, FileDecoder.Summary summary, long rejects, long erased)
            implements Serializable {}

    final ReplayCounts counts = new ReplayCounts();
    final List<FileRead> files = new ArrayList<>();
    final List<SourceTable> sources = new ArrayList<>();
    final Map<String, BitSet> positions = new HashMap<>();

    /** Some of a dry run's edits. They are passed on, and not added up. */
    final List<Edit> edits = new ArrayList<>();

    WriteResult written = WriteResult.NOTHING;

    /** Whether any bad record among the refusals could have been kept aside, and whether any is an extract's with no readable key. */
    boolean rejectable;

    boolean keyless;

    public boolean hasRejectable() {
        return rejectable;
    }

    public boolean hasKeyless() {
        return keyless;
    }

    public ReplayCounts counts() {
        return counts;
    }

    public List<FileRead> files() {
        return files;
    }

    public Map<Integer, List<FileRead>> filesByLoad() {
        return files.stream().collect(Collectors.groupingBy(read -> read.file.load()));
    }

    /** The source's tables that each file has had events of. */
    public List<SourceTable> sources() {
        return sources;
    }

    /** The rows to delete, by the location of their file. */
    public Map<String, BitSet> positions() {
        return positions;
    }

    /** The files that are ready to be committed. */
    public WriteResult written() {
        return written;
    }

    public void add(ReplayResult piece) {
        counts.add(piece.counts);
        rejectable |= piece.rejectable;
        keyless |= piece.keyless;
        files.addAll(piece.files);
        sources.addAll(piece.sources);
        piece.positions.forEach((file, some) ->
                positions.computeIfAbsent(file, any -> new BitSet()).or(some));
        written = written.and(piece.written);
    }
}
