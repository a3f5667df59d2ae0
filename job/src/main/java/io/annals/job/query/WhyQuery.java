package io.annals.job.query;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.Timeline;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.Replay;
import io.annals.job.batch.ReplayInput;
import io.annals.job.stream.KeyedChange;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Lists all that the journal has of one key, by time and rank, with what each entry does to the history. */
public final class WhyQuery {
    private static final Validity ANY_NAMES = new Validity("from", "to", null, null, Micros.NONE);

    private static final Comparator<Line> ORDER = Comparator.comparingLong(Line::at)
            .thenComparingInt(line ->
                    line.entry.kind().isExtracted() ? 2 : line.entry.kind() == JournalEntry.Kind.VERSION_END ? 0 : 1)
            .thenComparing(line -> line.entry.sequence(), Arrays::compareUnsigned)
            .thenComparing(line -> line.entry.origin().rank(), Arrays::compareUnsigned);

    /**
     * An entry at the instant where it counts.
     *
     * @param dropped why it does not count at all, or null if it does
     */
    private record Line(
            long at, JournalEntry entry, @Nullable String dropped) {}

    private final TableSchema tableSchema;
    private final Key key;
    private final ControlEntries control;
    private final List<JournalEntry> entries = new ArrayList<>();
    private final NavigableMap<Long, HistoryRow> versions = new TreeMap<>();

    private @Nullable Timeline timeline;

    /** Only what had been recorded by the given time is looked at. A table of {@code scd: 1} is explained as if it kept versions. */
    public WhyQuery(HistoryTables tables, Key key, long knownAt) {
        TableSchema stored = tables.tableSchema();
        this.tableSchema = new TableSchema(
                stored.struct(),
                stored.keyColumns().stream().map(NestedField::name).toList(),
                ANY_NAMES,
                stored.tracking());
        this.key = key;
        JournalScan journal = tables.scanJournal();
        control = ControlEntries.read(journal, tableSchema).knownAt(knownAt);
        journal.readAll(entry -> {
            if (entry.row() != null
                    && entry.origin().recordedAt() <= knownAt
                    && tableSchema.keyOf(entry.row()).equals(key)) {
                entries.add(entry);
            }
        });
        Replay replay = new Replay(control, List.of(), new Replay.Findings() {
            @Override
            public void differs(HistoryScan.@Nullable Stored old, @Nullable HistoryRow now) {
                versions.put(requireNonNull(now).start(), now);
            }

            @Override
            public void finished(Key of, Timeline whole, Map<Long, byte[]> pages) {
                timeline = whole;
            }
        });
        entries.stream()
                .flatMap(entry -> Stream.ofNullable(ReplayInput.of(entry, control)))
                .sorted(Comparator.comparingLong(ReplayInput::order))
                .forEach(replay::accept);
        replay.finish();
    }

    public void list(ResultWriter answer) {
        List<NestedField> shown = tableSchema.columns().stream()
                .filter(column -> !tableSchema.keyColumns().contains(column))
                .toList();
        List<String> names = shown.stream().map(NestedField::name).toList();
        answer.columns(Stream.of(
                        unused(names, "version", "time", "kind", "effect"),
                        names,
                        unused(names, "origin", "recorded_at"))
                .flatMap(List::stream)
                .toList());
        List<Line> lines = Stream.concat(changes(), extracts()).sorted(ORDER).toList();
        NavigableMap<Long, JournalEntry> counting = new TreeMap<>();
        lines.stream().filter(line -> line.dropped == null).forEach(line -> counting.put(line.at, line.entry));
        for (Line line : lines) {
            JournalEntry entry = line.entry;
            String effect = Objects.requireNonNullElseGet(line.dropped, () -> effect(line, counting));
            HistoryRow version = versionAt(effect.equals("closes") ? line.at - 1 : line.at);
            if (entry.kind() == JournalEntry.Kind.EXTRACT_ABSENCE && effect.equals("no effect")) {
                continue;
            }
            Map<String, @Nullable Object> values = Display.struct(
                    tableSchema.struct(),
                    CellCodec.struct(tableSchema.struct(), new Cells(requireNonNull(entry.row()))));
            List<@Nullable Object> row = new ArrayList<>(Arrays.asList(
                    version == null ? null : Display.time(version.start()),
                    Display.time(entry.time()),
                    entry.kind().label(),
                    effect));
            names.forEach(name -> row.add(values.get(name)));
            row.add(origin(entry.origin()));
            row.add(Display.time(entry.origin().recordedAt()));
            answer.row(row);
        }
    }

    private Stream<Line> changes() {
        return entries.stream()
                .filter(entry -> entry.kind().isChange() || entry.kind() == JournalEntry.Kind.REJECT)
                .map(entry -> new Line(
                        timeline != null && entry.kind().isChange()
                                ? timeline.countsAt(
                                        entry.time(),
                                        KeyedChange.of(entry, tableSchema).change())
                                : entry.time(),
                        entry,
                        entry.kind() == JournalEntry.Kind.REJECT
                                ? "rejected"
                                : control.counts(entry, key) ? null : "retracted"));
    }

    /** Each extract's word on the key, of which the journal only has those that differ from the one before. */
    private Stream<Line> extracts() {
        NavigableMap<Integer, JournalEntry> journaled = new TreeMap<>();
        entries.stream()
                .filter(entry -> entry.kind().isExtracted())
                .forEach(entry -> journaled.put(entry.origin().load(), entry));
        journaled.put(
                0,
                JournalEntry.of(
                        JournalEntry.Kind.EXTRACT_ABSENCE, new Origin(0, 0, "", 0, 0, 0), 0, tableSchema.rowOf(key)));
        return control.loads().stream().filter(Load::isExtract).map(load -> {
            JournalEntry last = journaled.floorEntry(load.number()).getValue();
            return new Line(
                    load.time(),
                    last.origin().load() == load.number()
                            ? last
                            : JournalEntry.of(last.kind(), load.origin(0), load.time(), last.row()),
                    control.isRetracted(load) ? "retracted" : control.extracts().contains(load) ? null : "replaced");
        });
    }

    @SuppressWarnings("ReferenceEquality") // Entries are told apart by which they are, not by what they say.
    private String effect(Line line, NavigableMap<Long, JournalEntry> counting) {
        JournalEntry entry = line.entry;
        JournalEntry winner = requireNonNull(counting.get(line.at));
        if (winner != entry) {
            boolean same = entry.kind().isGone()
                    ? winner.kind().isGone()
                    : !winner.kind().isGone()
                            && Arrays.equals(entry.row(), winner.row())
                            && entry.until() == winner.until();
            return same ? "duplicate" : !entry.kind().isGone() && isPartial(winner) ? "combined" : "outranked";
        } else if (entry.kind().isGone()) {
            return versionAt(line.at - 1) == null ? "no effect" : "closes";
        } else if (versions.containsKey(line.at)) {
            return "opens";
        }
        JournalEntry before = counting.lowerEntry(line.at).getValue();
        return entry.kind() == JournalEntry.Kind.CHANGE
                        && before.kind() == JournalEntry.Kind.CHANGE
                        && before.until() != entry.until()
                ? "moves the end"
                : "duplicate";
    }

    private @Nullable HistoryRow versionAt(long time) {
        Map.Entry<Long, HistoryRow> last = versions.floorEntry(time);
        return last != null && last.getValue().isValidAt(time) ? last.getValue() : null;
    }

    private static boolean isPartial(JournalEntry entry) {
        for (Cells cell = new Cells(requireNonNull(entry.row())); cell.hasNext(); ) {
            cell.next();
            if (cell.isAbsent()) {
                return true;
            }
        }
        return false;
    }

    private static String origin(Origin origin) {
        return origin.load() == 0
                ? origin.place()
                : "load " + origin.load() + (origin.position() == 0 ? "" : ", " + origin.place());
    }

    private static List<String> unused(List<String> taken, String... names) {
        return Stream.of(names).map(name -> VersionColumns.unused(taken, name)).toList();
    }
}
