package io.annals.job.batch;

import io.annals.connectors.files.FileDecoder;
import io.annals.core.journal.FileId;
import io.annals.core.journal.SourceTable;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.timeline.Edit;
import io.annals.store.HistoryPatch;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What a command's replay found, or one piece of it. Pieces add up in any order.
 *
 * @param sources the source's tables that each file has had events of
 * @param edits some of a dry run's edits. They are passed on, and not added up.
 * @param refused the kinds of bad records among the refusals
 */
public record ReplayResult(
        HistoryPatch patch, List<FileRead> files, List<SourceTable> sources, List<Edit> edits, Set<BadRecord> refused)
        implements Serializable {
    /** A file of a load has been read. */
    public record FileRead(FileId file, FileDecoder.Summary summary, long rejects, long erased)
            implements Serializable {}

    /** Whether a bad record could have been kept aside, or is an extract's row with no readable key. */
    public enum BadRecord {
        REJECTABLE,
        KEYLESS
    }

    public ReplayResult() {
        this(new HistoryPatch());
    }

    ReplayResult(HistoryPatch patch) {
        this(patch, new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new HashSet<>());
    }

    public ReplayCounts counts() {
        return patch.counts();
    }

    public Map<Integer, List<FileRead>> filesByLoad() {
        return files.stream().collect(Collectors.groupingBy(read -> read.file.load()));
    }

    public void add(ReplayResult piece) {
        patch.add(piece.patch);
        refused.addAll(piece.refused);
        files.addAll(piece.files);
        sources.addAll(piece.sources);
    }
}
