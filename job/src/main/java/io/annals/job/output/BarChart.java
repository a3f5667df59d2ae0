package io.annals.job.output;

import static java.util.stream.Collectors.joining;

import io.annals.core.Words;
import io.annals.job.query.DiffSummary;
import io.annals.job.text.SafeText;
import java.io.PrintWriter;
import java.util.Collections;
import java.util.StringJoiner;
import org.apache.commons.lang3.StringUtils;

/** Draws a diff's summary for a terminal. */
public final class BarChart {
    private static final int BAR_WIDTH = 40;

    private BarChart() {}

    public static void draw(DiffSummary summary, PrintWriter out) {
        out.println(summary.sections().stream().map(BarChart::bars).collect(joining("\n\n")));
    }

    private static String bars(DiffSummary.Section section) {
        long most = Math.max(1, Collections.max(section.counts().values()));
        int labels = section.counts().keySet().stream()
                .mapToInt(label -> SafeText.width(SafeText.line(label)))
                .max()
                .orElse(0);
        StringJoiner lines = new StringJoiner("\n").add(section.heading());
        int digits = Words.number(most).length();
        section.counts().forEach((label, count) -> {
            String number = StringUtils.leftPad(Words.number(count), digits)
                    + (section.whole() == 0
                            ? ""
                            : StringUtils.leftPad(Math.round(100.0 * count / section.whole()) + "%", 6));
            String bar = "█".repeat((int) Math.ceil((double) count * BAR_WIDTH / most));
            lines.add(("  " + SafeText.padded(SafeText.line(label), labels) + "  " + number + "  " + bar)
                    .stripTrailing());
        });
        return lines.toString();
    }
}
