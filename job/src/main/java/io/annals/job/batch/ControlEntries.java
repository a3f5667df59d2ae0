package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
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
public final class ControlEntries implements Serializable {
    private record KeyAt(Key key, long time) implements Serializable {}

    private final TableSchema tableSchema;
    private final List<JournalEntry> entries;
    private final List<Load> loads = new ArrayList<>();
    private final Set<Integer> retractedLoads = new HashSet<>();
    /** The epoch of the latest retraction of a key's changes at an instant. */
    private final Map<KeyAt, Long> retractedChanges = new HashMap<>();

    private final List<Load> extracts;
    private final Erasures erasures;

    public ControlEntries(TableSchema tableSchema, List<JournalEntry> entries) {
        this.tableSchema = tableSchema;
        this.entries = List.copyOf(entries);
        for (JournalEntry entry : entries) {
            if (entry.kind() == JournalEntry.Kind.LOAD) {
                loads.add(Load.of(entry));
            } else if (entry.kind() == JournalEntry.Kind.RETRACTION && entry.row() == null) {
                retractedLoads.add(entry.origin().load());
            } else if (entry.kind() == JournalEntry.Kind.RETRACTION) {
                retractedChanges.merge(
                        new KeyAt(tableSchema.keyOf(requireNonNull(entry.row())), entry.time()),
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
        erasures = Erasures.of(tableSchema, entries);
    }

    public static ControlEntries read(JournalScan journal, TableSchema tableSchema) {
        List<JournalEntry> entries = new ArrayList<>();
        journal.readNoted(
                EnumSet.of(JournalEntry.Kind.LOAD, JournalEntry.Kind.RETRACTION, JournalEntry.Kind.ERASURE),
                entries::add);
        return new ControlEntries(tableSchema, entries);
    }

    /** The ledger as it will be with further entries. */
    public ControlEntries with(List<JournalEntry> more) {
        return new ControlEntries(
                tableSchema, Stream.concat(entries.stream(), more.stream()).toList());
    }

    /** The ledger as it was at a time. */
    public ControlEntries knownAt(long time) {
        return new ControlEntries(
                tableSchema,
                entries.stream()
                        .filter(entry -> entry.origin().recordedAt() <= time)
                        .toList());
    }

    public TableSchema tableSchema() {
        return tableSchema;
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
    public boolean counts(JournalEntry change, Key key) {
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
                    if (entry.kind().isChange() && !counts(entry, tableSchema.keyOf(requireNonNull(entry.row())))) {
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
