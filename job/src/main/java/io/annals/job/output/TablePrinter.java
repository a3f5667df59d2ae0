package io.annals.job.output;

import io.annals.core.row.Display;
import io.annals.job.text.SafeText;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Aligns columns. They take their widths from the first rows, so that any number of rows can pass. */
final class TablePrinter extends Printer {
    private static final int MAX_PADDED_WIDTH = 200;
    private static final Pattern LIKE_NULL = Pattern.compile("\"*NULL\"*\\s*");

    private final List<List<String>> held = new ArrayList<>();
    private int[] widths = {};

    TablePrinter(PrintWriter out) {
        super(out);
    }

    @Override
    void print(List<? extends @Nullable Object> values) {
        held.add(values.stream().map(TablePrinter::cell).toList());
        if (held.size() == ROWS_BETWEEN_CHECKS) {
            release();
        }
    }

    @Override
    public void text(String name, String lines) {
        columns(List.of(name));
        lines.lines().forEach(line -> row(List.of(line)));
    }

    @Override
    public void flush() {
        if (!held.isEmpty()) {
            release();
        }
        super.flush();
    }

    @Override
    public void close() {
        release();
        super.close();
    }

    private static String cell(@Nullable Object value) {
        if (value == null) {
            return "NULL";
        }
        String text = SafeText.line(Display.text(value));
        return LIKE_NULL.matcher(text).matches() ? '"' + text + '"' : text;
    }

    private void release() {
        if (widths.length < names.size()) {
            held.add(0, names.stream().map(SafeText::line).toList());
            widths = new int[names.size()];
            for (int column = 0; column < widths.length; column++) {
                for (List<String> row : held) {
                    widths[column] =
                            Math.max(widths[column], Math.min(MAX_PADDED_WIDTH, SafeText.width(row.get(column))));
                }
            }
            held.add(1, Arrays.stream(widths).mapToObj("-"::repeat).toList());
        }
        for (List<String> row : held) {
            StringJoiner line = new StringJoiner("  ");
            for (int column = 0; column < row.size(); column++) {
                line.add(column + 1 == row.size() ? row.get(column) : SafeText.padded(row.get(column), widths[column]));
            }
            out.println(line);
        }
        held.clear();
    }
}
