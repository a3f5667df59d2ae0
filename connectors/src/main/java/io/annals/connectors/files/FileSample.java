package io.annals.connectors.files;

import io.annals.connectors.UserException;
import io.annals.connectors.formats.infer.Sample;
import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Numeral;
import io.annals.core.row.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Samples the start of a file. */
public final class FileSample {
    private static final int MAX_RECORDS = 1000;
    /** A CSV cell that reads as a number. One with a leading zero is a code, and stays text. */
    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?");

    /** Ends the reading. */
    private static final class Enough extends RuntimeException {}

    private FileSample() {}

    public static Sample of(SourceFile file) {
        Sample sample = new Sample(file.format() == SourceFile.Format.CSV ? Character.valueOf('.') : null);
        try {
            switch (file.format()) {
                case PARQUET -> {
                    Map<String, String> types = ParquetRecords.types(file);
                    ParquetRecords.read(
                            file,
                            name -> true,
                            names -> {
                                sample.addNames(names);
                                sample.declare(types);
                            },
                            (number, record) -> upTo(file, number, () -> sample.addRow(record)));
                }
                case CSV -> csv(file, sample);
                case JSON_LINES ->
                    JsonLines.read(
                            file,
                            (line, bytes) -> upTo(
                                    file,
                                    line,
                                    () -> sample.add(new MessageDecoder.Message(null, bytes, Micros.NONE), null)));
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
        CsvRows csv = new CsvRows(file, CsvOptions.DEFAULTS);
        CsvRows.Header header = csv.findHeader(name -> !name.isBlank());
        if (header == null) {
            return;
        }
        for (String name : header.names()) {
            if (!name.isBlank() && Collections.frequency(header.names(), name) > 1) {
                throw new UserException(file.name() + ":" + header.line() + ": two fields are named " + name
                        + ". Rename or remove one.");
            }
        }
        sample.addNames(header.names());
        csv.read(
                header,
                row -> upTo(file, row.line(), () -> {
                    List<@Nullable String> cells = csv.cells(header, row);
                    Map<String, @Nullable Object> record = new LinkedHashMap<>();
                    for (int i = 0; i < header.names().size(); i++) {
                        String cell = cells.get(i);
                        record.put(
                                header.names().get(i),
                                cell != null && NUMBER.matcher(cell).matches() ? new Numeral(cell) : cell);
                    }
                    sample.addRow(record);
                }));
    }

    private static void upTo(SourceFile file, long line, Runnable take) {
        if (line > MAX_RECORDS) {
            throw new Enough();
        }
        try {
            take.run();
        } catch (BadRecordException e) {
            throw new UserException(file.name() + ":" + line + ": " + e.reason());
        }
    }
}
