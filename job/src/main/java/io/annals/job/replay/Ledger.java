package io.annals.job.replay;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.JournalScan;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Erasures;
import io.annals.connectors.rows.Key;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Micros;
import io.annals.connectors.rows.Origin;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The few entries of a journal that bear on all the others: its loads, retractions and erasures. */
public final class Ledger implements Serializable {
    private record KeyAt(Key key, long time) implements Serializable {}

    private final Layout layout;
    private final List<Entry> entries;
    private final List<Load> loads = new ArrayList<>();
    private final Set<Integer> retractedLoads = new HashSet<>();
    /** The epoch of the latest retraction of a key's changes at an instant. */
    private final Map<KeyAt, Long> retractedChanges = new HashMap<>();

    private final List<Load> extracts;
    private final Erasures erasures;

    public Ledger(Layout layout, List<Entry> entries) {
        this.layout = layout;
        this.entries = List.copyOf(entries);
        for (Entry entry : entries) {
            if (entry.kind() == Entry.Kind.LOAD) {
                loads.add(Load.of(entry));
            } else if (entry.kind() == Entry.Kind.RETRACTION && entry.row() == null) {
                retractedLoads.add(entry.origin().load());
            } else if (entry.kind() == Entry.Kind.RETRACTION) {
                retractedChanges.merge(
                        new KeyAt(layout.keyOf(requireNonNull(entry.row())), entry.time()),
                        entry.origin().epoch(),
                        Math::max);
            }
        }
        loads.sort(Comparator.comparingInt(Load::number));
        Map<Long, Load> byTime = new TreeMap<>();
        loads.stream()
                .filter(load -> load.isExtract() && !isRetracted(load))
                .forEach(load -> byTime.put(load.time(), load));
        extracts = List.copyOf(byTime.values());
        erasures = Erasures.of(layout, entries);
    }

    public static Ledger read(JournalScan journal, Layout layout) {
        List<Entry> entries = new ArrayList<>();
        journal.readNoted(EnumSet.of(Entry.Kind.LOAD, Entry.Kind.RETRACTION, Entry.Kind.ERASURE), entries::add);
        return new Ledger(layout, entries);
    }

    /** The ledger as it will be with further entries. */
    public Ledger with(List<Entry> more) {
        return new Ledger(layout, Stream.concat(entries.stream(), more.stream()).toList());
    }

    /** The ledger as it was at a time. */
    public Ledger knownAt(long time) {
        return new Ledger(
                layout,
                entries.stream()
                        .filter(entry -> entry.origin().recordedAt() <= time)
                        .toList());
    }

    public Layout layout() {
        return layout;
    }

    public Erasures erasures() {
        return erasures;
    }

    public List<Load> loads() {
        return loads;
    }

    /** The extracts that count, by time. */
    public List<Load> extracts() {
        return extracts;
    }

    public long[] extractTimes() {
        return extracts.stream().mapToLong(Load::time).toArray();
    }

    public Optional<Load> extractAt(long time) {
        return extracts.stream().filter(extract -> extract.time() == time).findAny();
    }

    public boolean isRetracted(Load load) {
        return retractedLoads.contains(load.number());
    }

    /** Whether a change still counts. A retraction covers only what had arrived before it. */
    public boolean counts(Entry change, Key key) {
        return !retractedLoads.contains(change.origin().load())
                && (retractedChanges.isEmpty()
                        || retractedChanges.getOrDefault(new KeyAt(key, change.time()), 0L)
                                <= change.origin().epoch());
    }

    /** The origins of the changes that retractions of a key have taken back. */
    public List<Origin> retractedChanges(JournalScan journal) {
        List<Origin> origins = new ArrayList<>();
        retractedChanges.keySet().stream()
                .map(KeyAt::time)
                .distinct()
                .forEach(time -> journal.readAt(time, entry -> {
                    if (entry.kind().isChange() && !counts(entry, layout.keyOf(requireNonNull(entry.row())))) {
                        origins.add(entry.origin());
                    }
                }));
        return origins;
    }

    /** The last load with this fingerprint that has not been retracted. */
    public Optional<Load> lastWith(String fingerprint) {
        return loads.stream()
                .filter(load -> load.details().fingerprint().equals(fingerprint) && !isRetracted(load))
                .reduce((earlier, later) -> later);
    }

    /** The later extracts for the same time that stand in the way of one, newest first. */
    public List<Load> replacements(Load extract) {
        return loads.stream()
                .filter(load -> load.isExtract()
                        && load.time() == extract.time()
                        && load.number() > extract.number()
                        && !isRetracted(load))
                .sorted(Comparator.comparingInt(Load::number).reversed())
                .toList();
    }

    /** Now, but after every entry here even if clocks disagree, since an extract builds on those before it. */
    public long nextRecordingTime() {
        return Math.max(
                Micros.now(),
                entries.stream()
                        .mapToLong(entry -> entry.origin().recordedAt() + 1)
                        .max()
                        .orElse(0));
    }
}
