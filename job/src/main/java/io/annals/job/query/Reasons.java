package io.annals.job.query;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.HistoryScan;
import io.annals.connectors.iceberg.JournalScan;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.rows.Cells;
import io.annals.connectors.rows.Codec;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.HistoryRow;
import io.annals.connectors.rows.Key;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Micros;
import io.annals.connectors.rows.Origin;
import io.annals.connectors.rows.Validity;
import io.annals.job.operator.KeyedChange;
import io.annals.job.replay.Item;
import io.annals.job.replay.Ledger;
import io.annals.job.replay.Load;
import io.annals.job.replay.Replay;
import io.annals.job.timeline.Timeline;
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
public final class Reasons {
    private static final Validity ANY_NAMES = new Validity("from", "to", null, null, Micros.NONE);

    private static final Comparator<Line> ORDER = Comparator.comparingLong(Line::at)
            .thenComparingInt(
                    line -> line.entry.kind().isExtracted() ? 2 : line.entry.kind() == Entry.Kind.VERSION_END ? 0 : 1)
            .thenComparing(line -> line.entry.sequence(), Arrays::compareUnsigned)
            .thenComparing(line -> line.entry.origin().rank(), Arrays::compareUnsigned);

    /**
     * An entry at the instant where it counts.
     *
     * @param dropped why it does not count at all, or null if it does
     */
    private record Line(long at, Entry entry, @Nullable String dropped) {}

    private final Layout layout;
    private final Key key;
    private final Ledger ledger;
    private final List<Entry> entries = new ArrayList<>();
    private final NavigableMap<Long, HistoryRow> versions = new TreeMap<>();

    private @Nullable Timeline timeline;

    /** Only what had been recorded by the given time is looked at. A table of {@code scd: 1} is explained as if it kept versions. */
    public Reasons(Tables tables, Key key, long knownAt) {
        Layout stored = tables.layout();
        this.layout = new Layout(
                stored.struct(),
                stored.keyColumns().stream().map(NestedField::name).toList(),
                ANY_NAMES,
                stored.tracking());
        this.key = key;
        JournalScan journal = tables.scanJournal();
        ledger = Ledger.read(journal, layout).knownAt(knownAt);
        journal.readAll(entry -> {
            if (entry.row() != null
                    && entry.origin().recordedAt() <= knownAt
                    && layout.keyOf(entry.row()).equals(key)) {
                entries.add(entry);
            }
        });
        Replay replay = new Replay(ledger, List.of(), new Replay.Findings() {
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
                .flatMap(entry -> Stream.ofNullable(Item.of(entry, ledger)))
                .sorted(Comparator.comparingLong(Item::order))
                .forEach(replay::accept);
        replay.finish();
    }

    public void list(Answer answer) {
        List<NestedField> shown = layout.columns().stream()
                .filter(column -> !layout.keyColumns().contains(column))
                .toList();
        List<String> names = shown.stream().map(NestedField::name).toList();
        answer.columns(Stream.of(
                        unused(names, "version", "time", "kind", "effect"),
                        names,
                        unused(names, "origin", "recorded_at"))
                .flatMap(List::stream)
                .toList());
        List<Line> lines = Stream.concat(changes(), extracts()).sorted(ORDER).toList();
        NavigableMap<Long, Entry> counting = new TreeMap<>();
        lines.stream().filter(line -> line.dropped == null).forEach(line -> counting.put(line.at, line.entry));
        for (Line line : lines) {
            Entry entry = line.entry;
            String effect = Objects.requireNonNullElseGet(line.dropped, () -> effect(line, counting));
            HistoryRow version = versionAt(effect.equals("closes") ? line.at - 1 : line.at);
            if (entry.kind() == Entry.Kind.EXTRACT_ABSENCE && effect.equals("no effect")) {
                continue;
            }
            Map<String, @Nullable Object> values = Display.struct(
                    layout.struct(), Codec.struct(layout.struct(), new Cells(requireNonNull(entry.row()))));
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
                .filter(entry -> entry.kind().isChange() || entry.kind() == Entry.Kind.REJECT)
                .map(entry -> new Line(
                        timeline != null && entry.kind().isChange()
                                ? timeline.countsAt(
                                        entry.time(),
                                        KeyedChange.of(entry, layout).change())
                                : entry.time(),
                        entry,
                        entry.kind() == Entry.Kind.REJECT
                                ? "rejected"
                                : ledger.counts(entry, key) ? null : "retracted"));
    }

    /** Each extract's word on the key, of which the journal only has those that differ from the one before. */
    private Stream<Line> extracts() {
        NavigableMap<Integer, Entry> journaled = new TreeMap<>();
        entries.stream()
                .filter(entry -> entry.kind().isExtracted())
                .forEach(entry -> journaled.put(entry.origin().load(), entry));
        journaled.put(0, Entry.of(Entry.Kind.EXTRACT_ABSENCE, new Origin(0, 0, "", 0, 0, 0), 0, layout.rowOf(key)));
        return ledger.loads().stream().filter(Load::isExtract).map(load -> {
            Entry last = journaled.floorEntry(load.number()).getValue();
            return new Line(
                    load.time(),
                    last.origin().load() == load.number()
                            ? last
                            : Entry.of(last.kind(), load.origin(0), load.time(), last.row()),
                    ledger.isRetracted(load) ? "retracted" : ledger.extracts().contains(load) ? null : "replaced");
        });
    }

    @SuppressWarnings("ReferenceEquality") // Entries are told apart by which they are, not by what they say.
    private String effect(Line line, NavigableMap<Long, Entry> counting) {
        Entry entry = line.entry;
        Entry winner = requireNonNull(counting.get(line.at));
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
        Entry before = counting.lowerEntry(line.at).getValue();
        return entry.kind() == Entry.Kind.CHANGE
                        && before.kind() == Entry.Kind.CHANGE
                        && before.until() != entry.until()
                ? "moves the end"
                : "duplicate";
    }

    private @Nullable HistoryRow versionAt(long time) {
        Map.Entry<Long, HistoryRow> last = versions.floorEntry(time);
        return last != null && last.getValue().isValidAt(time) ? last.getValue() : null;
    }

    private static boolean isPartial(Entry entry) {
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
