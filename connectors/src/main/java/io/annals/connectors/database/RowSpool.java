package io.annals.connectors.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.RowDecoder;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.core.Json;
import io.annals.core.bytes.ByteCursor;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A temporary file with the rows of one read. The read then ends as soon as the database has sent them, and a load that follows has them
 * all or none. The file starts with a header as JSON. Each row is its length, and then each cell behind its own length.
 */
public final class RowSpool {
    private static final int BUFFER_BYTES = 1 << 16;
    private static final int NULL = -1;

    /** The time is that of the read, and keeps two reads of the same rows from having the same content. */
    record Header(
            @JsonProperty("time") long time,
            @JsonProperty("names") List<String> names,
            @JsonProperty("types") List<SourceType> types,
            @JsonProperty("settings") DebeziumOptions settings,
            @JsonProperty("besideStream") boolean besideStream) {}

    /** Gives the cells of one row after another. */
    interface Cursor {
        boolean next() throws SQLException;

        byte @Nullable [] cell(int column) throws SQLException;
    }

    private final DataInputStream in;
    private final Header header;
    private final SourceValues values;
    private final WriterSchema schema;

    /** Reads the header. */
    public RowSpool(InputStream file) throws IOException {
        in = new DataInputStream(new BufferedInputStream(file, BUFFER_BYTES));
        header = Json.read(new String(in.readNBytes(in.readInt()), UTF_8), Header.class);
        values = new SourceValues(header.settings, header.besideStream);
        schema = (wanted, event) -> types(wanted);
    }

    /** Returns the number of rows. */
    static long write(Path file, Header header, Cursor rows) throws IOException, SQLException {
        long count = 0;
        try (DataOutputStream out =
                new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES))) {
            byte[] start = Json.write(header).getBytes(UTF_8);
            out.writeInt(start.length);
            out.write(start);
            ByteCursor row = new ByteCursor();
            for (; rows.next(); count++) {
                row.clear();
                for (int column = 0; column < header.names.size(); column++) {
                    row.writeBytes(rows.cell(column));
                }
                byte[] bytes = row.written();
                out.writeInt(bytes.length);
                out.write(bytes);
            }
            out.writeInt(NULL);
        }
        return count;
    }

    public List<String> names() {
        return header.names;
    }

    /** The Flink SQL type of each column. One that is not read has the type NULL. */
    public Map<String, String> types(SchemaTypes wanted) {
        Map<String, String> types = new LinkedHashMap<>();
        for (int column = 0; column < header.names.size(); column++) {
            SourceType type = header.types.get(column);
            types.put(
                    header.names.get(column),
                    type.kind() == SourceType.Kind.UNREAD ? "NULL" : wanted.connect(type.connectSchema()));
        }
        return types;
    }

    /** Gives each row with its number, from 1. A row's cells are parsed only if it is asked for them. */
    public void read(long timestamp, ObjLongConsumer<InputRecord> out) throws IOException {
        long number = 0;
        for (int length = in.readInt(); length != NULL; length = in.readInt()) {
            byte[] bytes = new byte[length];
            in.readFully(bytes);
            out.accept(new Row(bytes, timestamp), ++number);
        }
        // A file's hash is checked at its end.
        in.transferTo(OutputStream.nullOutputStream());
    }

    private final class Row implements InputRecord {
        private final byte[] bytes;
        private final long timestamp;

        Row(byte[] bytes, long timestamp) {
            this.bytes = bytes;
            this.timestamp = timestamp;
        }

        @Override
        public long timestamp() {
            return timestamp;
        }

        @Override
        public WriterSchema schema() {
            return schema;
        }

        /** Each cell as its database printed it. Only rejects need this. */
        @Override
        public Map<String, @Nullable Object> value() {
            Map<String, @Nullable Object> row = new LinkedHashMap<>();
            ByteCursor cells = new ByteCursor(bytes);
            for (String name : header.names) {
                byte[] cell = cells.readBytesOrNull();
                row.put(name, cell == null ? null : new String(cell, UTF_8));
            }
            return row;
        }

        @Override
        public byte[] raw() {
            return Json.write(value()).getBytes(UTF_8);
        }

        @Override
        public @Nullable Object[] fieldValues(Fields wanted) {
            List<@Nullable Object> row = new ArrayList<>(header.types.size());
            ByteCursor cells = new ByteCursor(bytes);
            for (SourceType type : header.types) {
                byte[] cell = cells.readBytesOrNull();
                row.add(
                        type.kind() == SourceType.Kind.UNREAD
                                ? RowDecoder.UNCHANGED
                                : cell == null ? null : values.of(type, cell));
            }
            return wanted.read(header.names, row);
        }
    }
}
