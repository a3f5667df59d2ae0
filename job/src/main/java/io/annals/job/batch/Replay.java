package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.replay.Warning;
import io.annals.core.row.Display;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.NetEdits;
import io.annals.core.timeline.Pages;
import io.annals.core.timeline.RowValues;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.job.stream.KeyedChange;
import io.annals.job.stream.Upsert;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Takes items, sorted by key and order, and reports how the stored history differs from the one that they add up
 * to. Versions are settled as time passes them, so a key's past is held only in its packed pages.
 */
public final class Replay {
    private static final int CHANGES_BETWEEN_PACKING = 4096;

    /** Where the findings go. */
    public interface Findings {
        /** The history should have {@code now} in place of {@code old}; one of them may be missing. */
        void differs(HistoryScan.@Nullable Stored old, @Nullable HistoryRow now);

        /** An entry that a fresh extract adds to the journal. */
        default void journal(JournalEntry entry) {}

        /** A key is done. Its pages are complete once the timeline has been saved. */
        default void finished(Key key, Timeline timeline, Map<Long, byte[]> pages) {}
    }

    private final ControlEntries control;
    private final Rules rules;
    private final List<Load> freshExtracts;
    private final Findings findings;
    private final KeyExtracts extracts;
    private final ReplayCounts counts = new ReplayCounts();
    private final NetEdits made = new NetEdits();
    private final Deque<HistoryScan.Stored> stored = new ArrayDeque<>();
    private final NavigableSet<Long> freshTimes = new TreeSet<>();
    private @Nullable Current current;

    private final class Current implements Pages {
        final Key key;
        final Map<Long, byte[]> pages = new HashMap<>();
        final Timeline timeline = new Timeline(rules, null, this);
        boolean extractsApplied;
        boolean hasFreshChange;
        long changes;

        @Nullable
        JournalEntry lastVersion;

        Current(Key key) {
            this.key = key;
        }

        @Override
        public byte[] read(long page) {
            return requireNonNull(pages.get(page));
        }

        @Override
        public void write(long page, byte[] bytes) {
            pages.put(page, bytes);
        }
    }

    /** The ledger includes the fresh extracts, which are those being loaded. */
    public Replay(ControlEntries control, List<Load> freshExtracts, Findings findings) {
        this.control = control;
        this.rules = RowValues.rules(control.tableSchema(), control.extractTimes());
        this.freshExtracts = freshExtracts;
        this.findings = findings;
        this.extracts = new KeyExtracts(control, freshExtracts);
    }

    public void accept(ReplayInput item) {
        if (current == null || !current.key.equals(item.key())) {
            finishKey();
            current = new Current(item.key());
        }
        Current key = current;
        if (item instanceof ReplayInput.Listed listed && listed.entry().kind().isExtracted()) {
            extracts.add(key.key, listed.entry());
            return;
        }
        applyExtracts(key);
        settle(key.key, item.order());
        if (item instanceof ReplayInput.Changed changed) {
            apply(key, changed);
        } else if (item instanceof ReplayInput.Listed listed) {
            checkOverlap(key, listed.entry());
        } else if (item instanceof ReplayInput.Present present) {
            stored.add(present.stored());
            freshExtracts.stream()
                    .filter(extract -> present.stored().row().isValidAt(extract.time()))
                    .forEach(counts::countValid);
        }
    }

    /** Settles the last key. */
    public ReplayCounts finish() {
        finishKey();
        return counts;
    }

    private void apply(Current key, ReplayInput.Changed changed) {
        KeyedChange change = changed.change();
        if (changed.fresh() && change.change().kind() != Change.Kind.VERSION_END) {
            noteFresh(change.time());
        }
        key.timeline.apply(change.time(), change.change(), made);
        if (key.timeline.logRanBackTooFar() && (changed.fresh() || key.hasFreshChange)) {
            counts.warn(Warning.logRanBack(change.time()));
        }
        key.hasFreshChange |= changed.fresh();
        if (++key.changes % CHANGES_BETWEEN_PACKING == 0) {
            key.timeline.save();
        }
    }

    private void applyExtracts(Current key) {
        if (!key.extractsApplied) {
            key.extractsApplied = true;
            extracts.takeInFresh(key.key, findings::journal, extract -> {
                counts.countListed(extract);
                noteFresh(extract.time());
            });
            extracts.applyTo(key.timeline, made);
        }
    }

    private void noteFresh(long time) {
        freshTimes.add(rules.keep() == Rules.Keep.CURRENT ? Rules.ALWAYS : time);
    }

    private void checkOverlap(Current key, JournalEntry version) {
        JournalEntry before = key.lastVersion;
        if (before != null && before.until() > version.time()) {
            throw new UserException(before.origin().place() + " and "
                    + version.origin().place() + " give versions of "
                    + control.tableSchema().describe(key.key) + " that overlap at " + Display.time(version.time())
                    + ". Mend their periods, or check 'key'.");
        }
        key.lastVersion = version;
    }

    private void finishKey() {
        if (current != null) {
            applyExtracts(current);
            for (Edit edit = made.poll(); edit != null; edit = made.poll()) {
                compare(current.key, requireNonNull(edit.after()));
            }
            while (!stored.isEmpty()) {
                report(stored.poll(), null);
            }
            findings.finished(current.key, current.timeline, current.pages);
            freshTimes.clear();
            current = null;
        }
    }

    /** A change counts at most an hour before its time, so versions that ended earlier are beyond the reach of the rest. */
    private void settle(Key key, long time) {
        for (Edit edit = made.peek();
                edit != null
                        && Math.min(requireNonNull(edit.after()).end(), Micros.END_OF_TIME) + Change.Logged.MAX_SHIFT
                                < time;
                edit = made.peek()) {
            made.poll();
            compare(key, edit.after());
            freshTimes.headSet(edit.start()).clear();
        }
    }

    private void compare(Key key, Version version) {
        while (!stored.isEmpty() && stored.peek().row().start() < version.start()) {
            report(stored.poll(), null);
        }
        HistoryScan.Stored old =
                !stored.isEmpty() && stored.peek().row().start() == version.start() ? stored.poll() : null;
        boolean same = old != null
                && old.consistent()
                && old.row().end() == version.end()
                && Arrays.equals(old.row().row(), version.row());
        if (!same) {
            report(old, new HistoryRow(key, version.start(), version.end(), version.row()));
        }
    }

    private void report(HistoryScan.@Nullable Stored old, @Nullable HistoryRow now) {
        Edit edit = new Upsert(old == null ? null : old.row(), now).edit();
        counts.count(edit);
        boolean endMoved = now != null && (old == null || old.row().end() != now.end());
        if ((old == null || !endMoved) && freshTimes.remove(edit.start())) {
            counts.countEffective();
        }
        if (endMoved && freshTimes.remove(requireNonNull(now).end())) {
            counts.countEffective();
        }
        findings.differs(old, now);
    }
}
