package io.annals.job.output;

import static java.util.stream.Collectors.joining;

import io.annals.core.Words;
import io.annals.job.query.DiffQuery;
import io.annals.job.query.ResultWriter;
import io.annals.job.text.SafeText;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.mutable.MutableLong;

/** Counts a diff's keys by what became of them and by column, the versions that each column has opened, and the changes over time. */
public final class DiffSummary {
    private static final int BAR_WIDTH = 40;

    /** The whole is what each count is a share of, or 0 if the counts are no shares. */
    private record Section(String name, String heading, Map<String, Long> counts, long whole) {}

    private final List<Section> sections;

    public DiffSummary(DiffQuery diff) {
        Map<DiffQuery.Kind, Long> byKind = new EnumMap<>(DiffQuery.Kind.class);
        long[] columns = new long[diff.tableSchema().columns().size()];
        long[] versions = new long[columns.length];
        TimeHistogram times = new TimeHistogram(diff.from(), diff.to());
        MutableLong opened = new MutableLong();
        diff.read(
                difference -> {
                    byKind.merge(difference.kind(), 1L, Long::sum);
                    if (difference.kind() == DiffQuery.Kind.CHANGED) {
                        count(difference.columns(), columns);
                    }
                },
                times::add,
                differing -> {
                    opened.increment();
                    count(differing, versions);
                });
        Map<String, Long> kinds = new LinkedHashMap<>();
        Arrays.stream(DiffQuery.Kind.values())
                .forEach(kind -> kinds.put(kind.toString(), byKind.getOrDefault(kind, 0L)));
        sections = List.of(
                new Section("change", "Keys", kinds, 0),
                new Section("column", "Changed keys by column", mostFirst(diff, columns), 0),
                new Section(
                        "versions",
                        "New versions by changed column, of " + Words.number(opened.longValue()) + " in all",
                        mostFirst(diff, versions),
                        opened.longValue()),
                new Section(
                        times.unit(),
                        "Changes by " + times.unit() + ", also those that did not last",
                        times.bars(),
                        0));
    }

    private static void count(BitSet columns, long[] counts) {
        for (int column = columns.nextSetBit(0); column >= 0; column = columns.nextSetBit(column + 1)) {
            counts[column]++;
        }
    }

    /** The counts of the columns that have any, by their names. */
    private static Map<String, Long> mostFirst(DiffQuery diff, long[] counts) {
        Map<String, Long> sorted = new LinkedHashMap<>();
        IntStream.range(0, counts.length)
                .filter(column -> counts[column] > 0)
                .boxed()
                .sorted(Comparator.<Integer>comparingLong(column -> -counts[column])
                        .thenComparing(diff::name))
                .forEach(column -> sorted.put(diff.name(column), counts[column]));
        return sorted;
    }

    public void print(ResultWriter out) {
        out.columns(List.of("by", "value", "count", "share"));
        sections.forEach(section -> section.counts()
                .forEach((label, count) -> out.row(Arrays.asList(
                        section.name(),
                        label,
                        count,
                        section.whole == 0 ? null : Math.round(1000.0 * count / section.whole) / 1000.0))));
    }

    public void draw(PrintWriter out) {
        out.println(sections.stream()
                .filter(section -> !section.counts().isEmpty())
                .map(DiffSummary::bars)
                .collect(joining("\n\n")));
    }

    private static String bars(Section section) {
        long most = Math.max(1, Collections.max(section.counts().values()));
        int labels = section.counts().keySet().stream()
                .mapToInt(label -> SafeText.width(SafeText.line(label)))
                .max()
                .orElse(0);
        StringJoiner lines = new StringJoiner("\n").add(section.heading());
        int digits = Words.number(most).length();
        section.counts().forEach((label, count) -> {
            String number = StringUtils.leftPad(Words.number(count), digits)
                    + (section.whole == 0
                            ? ""
                            : StringUtils.leftPad(Math.round(100.0 * count / section.whole) + "%", 6));
            String bar = "█".repeat((int) Math.ceil((double) count * BAR_WIDTH / most));
            lines.add(("  " + SafeText.padded(SafeText.line(label), labels) + "  " + number + "  " + bar)
                    .stripTrailing());
        });
        return lines.toString();
    }
}
