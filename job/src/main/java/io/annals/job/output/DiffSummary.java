package io.annals.job.output;

import static java.util.stream.Collectors.joining;

import io.annals.core.Words;
import io.annals.job.query.DiffQuery;
import io.annals.job.query.ResultWriter;
import io.annals.job.text.SafeText;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/** Counts a diff's keys by what became of them and by column, and its changes over time. */
public final class DiffSummary {
    private static final int BAR_WIDTH = 40;

    private record Section(String name, String heading, Map<String, Long> counts) {}

    private final List<Section> sections;

    public DiffSummary(DiffQuery diff) {
        Map<String, Long> kinds = new LinkedHashMap<>();
        Arrays.stream(DiffQuery.Kind.values()).forEach(kind -> kinds.put(kind.toString(), 0L));
        Map<String, Long> columns = new TreeMap<>();
        TimeHistogram times = new TimeHistogram(diff.from(), diff.to());
        diff.read(
                difference -> {
                    kinds.merge(difference.kind().toString(), 1L, Long::sum);
                    if (difference.kind() == DiffQuery.Kind.CHANGED) {
                        difference.columns().forEach(column -> columns.merge(column, 1L, Long::sum));
                    }
                },
                times::add);
        Map<String, Long> mostFirst = new LinkedHashMap<>();
        columns.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .forEach(column -> mostFirst.put(column.getKey(), column.getValue()));
        sections = List.of(
                new Section("change", "Keys", kinds),
                new Section("column", "Changed keys by column", mostFirst),
                new Section(
                        times.unit(), "Changes by " + times.unit() + ", also those that did not last", times.bars()));
    }

    public void print(ResultWriter out) {
        out.columns(List.of("by", "value", "count"));
        sections.forEach(section ->
                section.counts().forEach((label, count) -> out.row(List.of(section.name(), label, count))));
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
            String number = StringUtils.leftPad(Words.number(count), digits);
            String bar = "█".repeat((int) Math.ceil((double) count * BAR_WIDTH / most));
            lines.add(("  " + SafeText.padded(SafeText.line(label), labels) + "  " + number + "  " + bar)
                    .stripTrailing());
        });
        return lines.toString();
    }
}
