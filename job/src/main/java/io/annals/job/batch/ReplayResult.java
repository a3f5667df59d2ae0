package io.annals.job.batch;

import io.annals.connectors.files.FileDecoder;
import io.annals.core.journal.FileId;
import io.annals.core.journal.SourceTable;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.timeline.Edit;
import io.annals.store.HistoryPatch;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What a command's replay found, or one piece of it. Pieces add up in any order. */
public final class ReplayResult implements Serializable {
    /** A file of a load has been read. */
    public record FileRead(FileId file, FileDecoder.Summary summary, long rejects, long erased)
            implements Serializable {}

    final HistoryPatch patch = new HistoryPatch();
    final List<FileRead> files = new ArrayList<>();
    final List<SourceTable> sources = new ArrayList<>();
    /** Some of a dry run's edits. They are passed on, and not added up. */
    final List<Edit> edits = new ArrayList<>();
    /** Whether any bad record among the refusals could have been kept aside. */
    boolean rejectable;
    /** Whether any is an extract's row with no readable key. */
    boolean keyless;

    static ReplayResult of(HistoryPatch piece) {
        ReplayResult result = new ReplayResult();
        result.patch.add(piece);
        return result;
    }

    public boolean hasRejectable() {
        return rejectable;
    }

    public boolean hasKeyless() {
        return keyless;
    }

    public HistoryPatch patch() {
        return patch;
    }

    public ReplayCounts counts() {
        return patch.counts();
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

    public void add(ReplayResult piece) {
        patch.add(piece.patch);
        rejectable |= piece.rejectable;
        keyless |= piece.keyless;
        files.addAll(piece.files);
        sources.addAll(piece.sources);
    }
}
