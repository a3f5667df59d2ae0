package io.annals.connectors.files;

import io.annals.connectors.database.RowSpool;
import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.SchemaTypes;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the records of a file of any format. */
final class FileRecords {
    /**
     * The names that all of a file's rows have.
     *
     * @param place where it stands, for messages
     * @param types the Flink SQL types that the file's schema settles, or null if the file has no schema
     */
    record Header(
            String place, List<String> names, @Nullable Map<String, String> types) {}

    /** Receives a file's header and records. */
    interface Visitor {
        /** Whether a column of a Parquet file is to be read. */
        default boolean wants(String name) {
            return !name.isBlank();
        }

        /** Comes first, if the file has a header. Returns whether its rows are to be read. */
        boolean header(Header header);

        /** The line is the record's number where a file has no lines. */
        void record(long line, InputRecord record);
    }

    private FileRecords() {}

    /** JSON goes through the parser. Each record gets the timestamp. */
    static void read(
            SourceFile file,
            FileOptions options,
            ExpectedHeader expected,
            MessageParser parser,
            long timestamp,
            Visitor visitor) {
        try {
            switch (file.format()) {
                case JSON_LINES ->
                    JsonRecords.read(
                            file,
                            options.jsonRecords(),
                            (line, bytes) -> visitor.record(line, parser.parse(new Message(null, bytes, timestamp))));
                case PARQUET -> ParquetRecords.read(file, timestamp, visitor);
                case CSV, XLSX -> readGrid(file, options, expected, timestamp, visitor);
                case DATABASE -> readSpool(file, timestamp, visitor);
            }
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
    }

    private static void readSpool(SourceFile file, long timestamp, Visitor visitor) throws IOException {
        try (InputStream in = file.unpacked()) {
            RowSpool rows = new RowSpool(in);
            if (visitor.header(new Header(file.name(), rows.names(), rows.types(SchemaTypes.LOSSLESS)))) {
                rows.read(timestamp, (row, number) -> visitor.record(number, row));
            }
        }
    }

    private static void readGrid(
            SourceFile file, FileOptions options, ExpectedHeader expected, long timestamp, Visitor visitor)
            throws IOException {
        try (Grid grid = Grid.open(file, options, expected)) {
            Grid.Header header = grid.findHeader();
            String place = header == null || header.line() == 0 ? "csv.header" : file.name() + ":" + header.line();
            if (header != null && visitor.header(new Header(place, header.names(), null))) {
                grid.read(header, row -> visitor.record(row.line(), new Grid.Cells(grid, header, row, timestamp)));
            }
        }
    }
}
