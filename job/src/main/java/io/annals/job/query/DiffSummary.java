package io.annals.job.query;

import io.annals.core.Words;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Counts the items of a {@link Diff} by what became of them and by column, the versions that each column has opened, and the changes over time. */
public final class DiffSummary implements DiffCounter {
    public static final String CHANGE = "change";
    public static final String COLUMN = "column";
    public static final String VERSIONS = "versions";

    /**
     * One chart.
     *
     * @param name what it counts by: one of the constants above, or a unit of time
     * @param whole what each count is a share of, or 0 if the counts are no shares
     */
    public record Section(String name, String heading, Map<String, Long> counts, long whole) {}

    /** The headings of the charts by change, by column and by time. The last has {@code %s} for the unit. */
    record Headings(String byChange, String byColumn, String byTime) {}

    private final Diff diff;
    private final Headings headings;
    private final TimeHistogram times;
    private final Map<String, Long> changes = new LinkedHashMap<>();
    private final long[] columns;
    private final long[] versions;
    private long opened;

    DiffSummary(Diff diff, Headings headings, TimeHistogram times) {
        this.diff = diff;
        this.headings = headings;
        this.times = times;
        diff.changes().forEach(change -> changes.put(change, 0L));
        columns = new long[diff.tableSchema().columns().size()];
        versions = new long[columns.length];
    }

    @Override
    public void difference(String change, BitSet changed) {
        changes.merge(change, 1L, Long::sum);
        count(changed, columns);
    }

    @Override
    public void change(long time) {
        times.add(time);
    }

    @Override
    public void opened(BitSet changed) {
        opened++;
        count(changed, versions);
    }

    @Override
    public boolean endItem() {
        return false;
    }

    /** How many items differ. */
    public long total() {
        return changes.values().stream().mapToLong(Long::longValue).sum();
    }

    /** The charts that have any bar. */
    public List<Section> sections() {
        return Stream.of(
                        new Section(CHANGE, headings.byChange, changes, 0),
                        new Section(COLUMN, headings.byColumn, mostFirst(columns), 0),
                        new Section(
                                VERSIONS,
                                "New versions by changed column, of " + Words.number(opened) + " in all",
                                mostFirst(versions),
                                opened),
                        new Section(times.unit(), headings.byTime.formatted(times.unit()), times.bars(), 0))
                .filter(section -> !section.counts.isEmpty())
                .toList();
    }

    /** Prints a row for each bar. */
    public void print(ResultWriter out) {
        out.columns(List.of("by", "value", "count", "share"));
        sections()
                .forEach(section -> section.counts.forEach((label, count) -> out.row(Arrays.asList(
                        section.name,
                        label,
                        count,
                        section.whole == 0 ? null : Math.round(1000.0 * count / section.whole) / 1000.0))));
    }

    private static void count(BitSet columns, long[] counts) {
        for (int column = columns.nextSetBit(0); column >= 0; column = columns.nextSetBit(column + 1)) {
            counts[column]++;
        }
    }

    /** The counts of the columns that have any, by their names. */
    private Map<String, Long> mostFirst(long[] counts) {
        Map<String, Long> sorted = new LinkedHashMap<>();
        IntStream.range(0, counts.length)
                .filter(column -> counts[column] > 0)
                .boxed()
                .sorted(Comparator.<Integer>comparingLong(column -> -counts[column])
                        .thenComparing(this::name))
                .forEach(column -> sorted.put(name(column), counts[column]));
        return sorted;
    }

    private String name(int column) {
        return diff.tableSchema().columns().get(column).name();
    }
}
