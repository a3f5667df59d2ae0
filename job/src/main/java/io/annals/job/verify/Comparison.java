package io.annals.job.verify;

import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.replay.ReplayInput;
import io.annals.core.row.Key;
import io.annals.core.timeline.Version;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalScan;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/**
 * Goes through a journal and a history key by key, and names the keys whose stored rows are not exactly the expected ones. Expected rows never
 * overlap, so an overlap or a second current row is always such a difference. It holds one key's entries in memory.
 */
public final class Comparison {
    private static final Comparator<Version> BY_START = Comparator.comparingLong(Version::start);

    private final ExpectedVersions expected;
    private final Consumer<Key> differing;
    private final List<ChangeEntry> entries = new ArrayList<>();
    private final List<Version> stored = new ArrayList<>();
    private Key key = Key.NONE;
    private boolean consistent = true;

    public Comparison(ControlEntries control, Consumer<Key> differing) {
        this.expected = new ExpectedVersions(control);
        this.differing = differing;
    }

    /** Both scans must be for the same keys. */
    public void run(JournalScan journal, HistoryScan history, Sorter.Budget budget) {
        try (Sorter<ReplayInput> sorter = new Sorter<>(ReplayInput.ENCODING, budget)) {
            journal.sortInto(sorter);
            history.sortInto(sorter);
            sorter.drain(this::add);
        }
        endKey();
    }

    private void add(ReplayInput input) {
        if (!input.key().equals(key)) {
            endKey();
            key = input.key();
        }
        if (input instanceof ReplayInput.Stored row) {
            stored.add(row.version());
            consistent &= row.consistent();
        } else {
            entries.add((ChangeEntry) ((ReplayInput.Entry) input).entry());
        }
    }

    private void endKey() {
        stored.sort(BY_START);
        if (!consistent || !stored.equals(entries.isEmpty() ? List.of() : expected.of(key, entries))) {
            differing.accept(key);
        }
        entries.clear();
        stored.clear();
        consistent = true;
    }
}
