package io.annals.job.text;

import static java.util.Objects.requireNonNull;

import io.annals.core.Words;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import java.io.PrintWriter;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Draws one key's latest versions on a time axis, a line each, with the tracked columns that changed. */
public final class TimelineChart {
    private static final int MAX_VERSIONS = 40;
    private static final int AXIS = 44;
    private static final int OPEN_TAIL = 3;

    /** A version, or a gap between two. */
    private record Bar(long start, long end, String mark, String note) {}

    private final TableSchema tableSchema;
    private final Deque<Bar> bars = new ArrayDeque<>();
    private @Nullable Version last;
    private long leftOut;

    public TimelineChart(TableSchema tableSchema) {
        this.tableSchema = tableSchema;
    }

    /** Takes the next version. */
    public void add(Version row) {
        if (last != null && last.end() < row.start()) {
            bars.add(new Bar(last.end(), row.start(), "·", "(gap)"));
        }
        bars.add(new Bar(row.start(), row.end(), "█", last == null ? "" : changed(last.row(), row.row())));
        last = row;
        while (bars.size() > MAX_VERSIONS) {
            leftOut += bars.remove().mark.equals("█") ? 1 : 0;
        }
    }

    public void print(PrintWriter out) {
        if (last == null) {
            return;
        }
        long from = bars.element().start;
        long to = last.isOpen() ? last.start() : last.end();
        int width =
                bars.stream().mapToInt(bar -> label(bar.start).length()).max().orElseThrow();
        String right = to == from ? "" : label(to);
        out.println();
        out.println((" ".repeat(width + 2) + StringUtils.rightPad(label(from) + " ", AXIS + 1 - right.length()) + right)
                .stripTrailing());
        if (leftOut > 0) {
            out.println("(" + Words.count(leftOut, "earlier version") + ")");
        }
        for (Bar bar : bars) {
            int start = cell(bar.start, from, to);
            String drawn = bar.end == Micros.NONE
                    ? bar.mark.repeat(AXIS + OPEN_TAIL - start) + ">"
                    : bar.mark.repeat(Math.max(1, cell(bar.end, from, to) - start));
            String left = StringUtils.rightPad(label(bar.start), width + 2 + start);
            out.println((left + StringUtils.rightPad(drawn, AXIS + OPEN_TAIL + 3 - start) + bar.note).stripTrailing());
        }
    }

    private static int cell(long time, long from, long to) {
        return to == from ? 0 : (int) Math.round((double) (time - from) / (to - from) * AXIS);
    }

    private static String label(long time) {
        return requireNonNull(Display.time(time)).replace("T00:00:00Z", "");
    }

    private String changed(byte[] before, byte[] after) {
        return SafeText.line(String.join(", ", tableSchema.changed(before, after)));
    }
}
