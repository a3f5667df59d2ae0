package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.Refusal;
import io.annals.connectors.formats.BadRecord;
import io.annals.connectors.formats.Messages;
import io.annals.connectors.formats.Numeral;
import io.annals.connectors.formats.Reading;
import io.annals.connectors.formats.Sample;
import io.annals.connectors.rows.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Samples the start of a file. */
public final class FileSample {
    private static final int MOST_RECORDS = 1000;
    /** A CSV cell that reads as a number. One with a leading zero is a code, and stays text. */
    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?");

    /** Ends the reading. */
    private static final class Enough extends RuntimeException {}

    private FileSample() {}

    public static Sample of(SourceFile file) {
        Sample sample = new Sample();
        try {
            switch (file.format()) {
                case PARQUET -> sample.declare(ParquetRecords.types(file));
                case CSV -> csv(file, sample);
                case JSON_LINES ->
                    JsonLines.read(
                            file,
                            (line, bytes) -> upTo(
                                    file,
                                    line,
                                    () -> sample.add(new Messages.Message(null, bytes, Micros.NONE), null)));
            }
            return sample;
        } catch (Enough e) {
            return sample;
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
    }

    /** With no columns to look for, the header is the first of the widest rows. */
    private static void csv(SourceFile file, Sample sample) throws IOException {
        CsvRows csv = new CsvRows(file, new Reading.Csv(null, '.', UTF_8.name(), null));
        CsvRows.Header header = csv.findHeader(name -> !name.isBlank());
        if (header == null) {
            return;
        }
        BiConsumer<String, @Nullable String> add = (name, cell) -> sample.addRow(
                name.isBlank()
                        ? Map.of()
                        : Collections.singletonMap(
                                name, cell != null && NUMBER.matcher(cell).matches() ? new Numeral(cell) : cell));
        header.names().forEach(name -> add.accept(name, null));
        csv.read(
                header,
                row -> upTo(file, row.line(), () -> {
                    List<@Nullable String> cells = csv.cells(header, row);
                    IntStream.range(0, header.names().size())
                            .forEach(i -> add.accept(header.names().get(i), cells.get(i)));
                }));
    }

    private static void upTo(SourceFile file, long line, Runnable take) {
        if (line > MOST_RECORDS) {
            throw new Enough();
        }
        try {
            take.run();
        } catch (BadRecord e) {
            throw new Refusal(file.name() + ":" + line + ": " + e.reason());
        }
    }
}
