package io.annals.job.output;

import io.annals.job.query.ResultWriter;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Prints a result, row by row. */
public abstract sealed class Printer implements ResultWriter, AutoCloseable
        permits TablePrinter, CsvPrinter, JsonPrinter {
    static final int ROWS_BETWEEN_CHECKS = 1000;

    /** The forms of output. */
    public enum Format {
        TABLE,
        CSV,
        JSON;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    final PrintWriter out;
    List<String> names = List.of();
    private Runnable beforeOutput = () -> {};
    private long rows;

    Printer(PrintWriter out) {
        this.out = out;
    }

    /** A printer that first calls {@code beforeOutput}, which may clear a line of progress. */
    public static Printer of(Format format, PrintWriter out, Runnable beforeOutput) {
        Printer printer = switch (format) {
            case TABLE -> new TablePrinter(out);
            case CSV -> new CsvPrinter(out, false);
            case JSON -> new JsonPrinter(out);
        };
        printer.beforeOutput = beforeOutput;
        return printer;
    }

    @Override
    public void columns(List<String> given) {
        beforeOutput.run();
        names = given;
    }

    @Override
    public final void row(List<? extends @Nullable Object> values) {
        print(values);
        if (++rows % ROWS_BETWEEN_CHECKS == 0) {
            checkWritten();
        }
    }

    @Override
    public void flush() {
        checkWritten();
    }

    public boolean isEmpty() {
        return rows == 0;
    }

    abstract void print(List<? extends @Nullable Object> values);

    /** A {@link PrintWriter} keeps its failures to itself. */
    void checkWritten() {
        if (out.checkError()) {
            throw new UncheckedIOException(new IOException("The output is closed, or its disk is full"));
        }
    }

    @Override
    public void close() {
        out.flush();
    }
}
