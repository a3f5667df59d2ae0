package io.annals.job.batch;

import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.row.Key;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.Timeline;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the extracts say of one key. The journal holds only how each extract differs from the one loaded just
 * before it, so an extract's word on the key is the last entry with its load number or a lower one.
 */
final class KeyExtracts {
    private final ControlEntries control;
    private final List<Load> fresh;
    private final NavigableMap<Integer, JournalEntry> journaled = new TreeMap<>();
    private final Map<Integer, JournalEntry> listed = new HashMap<>();

    /** The fresh extracts are those being loaded, in the order of their numbers. Their rows come whole. */
    KeyExtracts(ControlEntries control, List<Load> fresh) {
        this.control = control;
        this.fresh = fresh;
    }

    void add(Key key, JournalEntry entry) {
        int load = entry.origin().load();
        if (fresh.isEmpty() || load < fresh.get(0).number()) {
            journaled.put(load, entry);
            return;
        }
        JournalEntry other = listed.putIfAbsent(load, entry);
        if (other != null && !Arrays.equals(other.row(), entry.row())) {
            throw new UserException(other.origin().place() + " and "
                    + entry.origin().place()
                    + " give two different rows for " + control.tableSchema().describe(key)
                    + ". An extract has one row a key: remove one, or check 'key'.");
        }
    }

    /** Hands over the entries by which the fresh extracts differ, and each fresh row's load. */
    void takeInFresh(Key key, Consumer<JournalEntry> journal, Consumer<Load> lists) {
        for (Load load : fresh) {
            JournalEntry row = listed.get(load.number());
            if (row != null) {
                lists.accept(load);
            }
            if (!Arrays.equals(row == null ? null : row.row(), rowOf(load))) {
                JournalEntry difference = row != null
                        ? row
                        : JournalEntry.of(
                                JournalEntry.Kind.EXTRACT_ABSENCE,
                                load.origin(0),
                                load.time(),
                                control.tableSchema().rowOf(key));
                journaled.put(load.number(), difference);
                journal.accept(difference);
            }
        }
    }

    /** Applies the extracts that count, where one differs from the one before it in time. Then forgets the key. */
    void applyTo(Timeline timeline, Consumer<Edit> edits) {
        byte[] before = null;
        for (Load extract : journaled.isEmpty() ? List.<Load>of() : control.extracts()) {
            byte[] row = rowOf(extract);
            if (!Arrays.equals(row, before)) {
                timeline.apply(extract.time(), Change.extracted(row), edits);
            }
            before = row;
        }
        journaled.clear();
        listed.clear();
    }

    private byte @Nullable [] rowOf(Load extract) {
        Map.Entry<Integer, JournalEntry> last = journaled.floorEntry(extract.number());
        return last == null || last.getValue().kind().isGone()
                ? null
                : last.getValue().row();
    }
}
