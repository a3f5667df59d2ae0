package io.annals.ui.page;

import io.annals.core.Words;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.job.query.CalendarUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.commons.lang3.StringUtils;

/** Places times on a line, in percent of its width. Times are in microseconds, and the line goes on a little past {@code last}. */
public record TimeAxis(long first, long last) {
    private static final int MAX_TICKS = 5;
    private static final int MAX_PERIODS = 150;

    /** Where {@code last} lies. Versions that have no end fill the rest. */
    private static final double LAST = 88;

    private static final double LEAST_WIDTH = 0.5;

    /** What a span is. A segment of several spans takes the last kind that any of them has. */
    public enum Kind {
        GAP,
        VERSION,
        /** A version that another axis lacks, or has otherwise. */
        DIFFERS
    }

    /**
     * A version, or a gap between two.
     *
     * @param label a version's number, or nothing for a gap
     */
    public record Span(long start, long end, Kind kind, String label) {}

    /** One span, or the first of several that are too short to be told apart. */
    public record Segment(Span span, Kind kind, int count, double left, double right) {
        public String style() {
            return kind.name().toLowerCase(Locale.ROOT) + (count > 1 ? " many" : "");
        }

        public String title() {
            String what = count > 1
                    ? Words.number(count) + " versions or gaps"
                    : kind == Kind.GAP ? "No version" : "Version " + span.label;
            return what + " from " + Display.time(span.start)
                    + (count > 1 || span.end == Micros.NONE ? "" : " to " + Display.time(span.end));
        }
    }

    /** A mark on the line. Its label has two lines, so that a phone has room for several. */
    public record Tick(double place, String label) {
        public String date() {
            return StringUtils.substringBefore(label, "T");
        }

        public String timeOfDay() {
            return StringUtils.substringBetween(label + "TZ", "T", "Z");
        }
    }

    /** The segments of spans that follow each other. However many those are, these are few. */
    public List<Segment> segments(List<Span> spans) {
        Deque<Segment> segments = new ArrayDeque<>();
        for (Span span : spans) {
            Segment before = segments.peekLast();
            double right = span.end == Micros.NONE ? 100 : place(span.end);
            if (before != null && right <= before.right) {
                segments.removeLast();
                segments.add(new Segment(
                        before.span,
                        ObjectUtils.max(before.kind, span.kind),
                        before.count + 1,
                        before.left,
                        before.right));
            } else {
                double left = Math.max(place(span.start), before == null ? 0 : before.right);
                segments.add(new Segment(span, span.kind, 1, left, Math.max(right, left + LEAST_WIDTH)));
            }
        }
        return List.copyOf(segments);
    }

    public List<Tick> ticks() {
        if (first == last) {
            CalendarUnit unit = CalendarUnit.DAY.start(first) == first ? CalendarUnit.DAY : CalendarUnit.SECOND;
            return List.of(new Tick(0, unit.label(first)));
        }
        CalendarUnit unit = CalendarUnit.shortest(first, last, MAX_PERIODS);
        long step = unit.between(first, last) / MAX_TICKS + 1;
        long start = unit.start(first) == first ? first : unit.plus(unit.start(first), 1);
        return LongStream.iterate(start, time -> time <= last, time -> unit.plus(time, step))
                .mapToObj(time -> new Tick(place(time), unit.label(time)))
                .toList();
    }

    /** A place or a width, as SVG takes it. */
    public static String percent(double value) {
        return String.format(Locale.ROOT, "%.2f%%", value);
    }

    public double place(long time) {
        return time <= first || first == last ? 0 : LAST * ((double) time - first) / ((double) last - first);
    }
}
