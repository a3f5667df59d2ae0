package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.FileSurvey;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.files.SourceFiles;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.evolve.NewFields;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.SourceField;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.pipeline.TableSpec;
import io.annals.store.catalog.TableDefinition;
import io.annals.testing.rig.Specs;
import io.annals.testing.rig.StandInRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;

/**
 * What {@code testing/fuzz} feeds: each decoder, for a table with a column of every kind and for one that adds columns.
 * Whatever the input, a record must become entries that can be shown, and a file may also be refused with a message.
 */
public final class Fuzzing {
    private static final String COLUMNS =
            "columns: {id: STRING, n: INT, f: DOUBLE, d: 'DECIMAL(10, 2)', b: BYTES, ok: BOOLEAN, day: DATE, t: TIME(6), ts: TIMESTAMP(6),"
                    + " tz: TIMESTAMP_LTZ(6), l: BIGINT, r: 'ROW<x ARRAY<INT>, m MAP<DATE, STRING>>', city: {type: STRING, from: home.city}}";
    private static final String AVRO =
            "{'type': 'record', 'name': 'R', 'fields': [{'name': 'id', 'type': 'string'}, {'name': 'at', 'type': {'type': 'long', 'logicalType': 'timestamp-millis'}},"
                    + " {'name': 'd', 'type': {'type': 'bytes', 'logicalType': 'decimal', 'precision': 10, 'scale': 2}}, {'name': 'day', 'type': {'type': 'int', 'connect.name': 'io.debezium.time.Date'}},"
                    + " {'name': 't', 'type': {'type': 'long', 'logicalType': 'time-micros'}}, {'name': 'n', 'type': ['null', 'int', 'double', {'type': 'enum', 'name': 'E', 'symbols': ['a']}]},"
                    + " {'name': 'r', 'type': ['null', 'R', {'type': 'map', 'values': {'type': 'array', 'items': 'int'}}]}]}";
    private static final String PROTO =
            "syntax = 'proto3'; import 'google/protobuf/timestamp.proto'; import 'google/protobuf/struct.proto'; import 'google/protobuf/duration.proto'; import 'google/type/date.proto';"
                    + " import 'confluent/type/decimal.proto'; message R { string id = 1; google.protobuf.Timestamp at = 2; confluent.type.Decimal d = 3; google.type.Date day = 4; R r = 5; repeated sint32 x = 6;"
                    + " map<string, string> m = 7; oneof c { uint64 l = 8; E n = 9; } google.protobuf.Struct home = 10; google.protobuf.Duration f = 11; enum E { A = 0; } }";
    private static final String JSON_SCHEMA =
            "{'properties': {'id': {'type': 'string'}, 'day': {'type': 'string', 'format': 'date'}, 'b': {'connect.type': 'bytes'},"
                    + " 'd': {'connect.type': 'bytes', 'title': 'org.apache.kafka.connect.data.Decimal', 'connect.parameters': {'scale': '2'}}}}";
    private static final Origin ORIGIN = new Origin(1, 0, "items", 0, 0, 0);

    private static Fuzzing current;

    private final String target;
    private final List<TableGroup> tables = new ArrayList<>();
    private final List<Payloads> payloads = new ArrayList<>();
    private final byte[] frame;
    private final Path file;

    /** The target is a format of records, mongodb, or file- and a file's ending. */
    Fuzzing(String target, StandInRegistry registry, Path folder) {
        this.target = target;
        file = folder.resolve("input." + target.replace("file-", ""));
        frame = switch (target) {
            case "avro-confluent" -> registry.register("AVRO", AVRO, Map.of());
            case "protobuf-confluent" -> registry.register("PROTOBUF", PROTO, Map.of());
            case "json-confluent" -> registry.register("JSON", JSON_SCHEMA, Map.of());
            default -> new byte[0];
        };
        String format = target.startsWith("file-") ? "json" : target.equals("mongodb") ? "debezium-json" : target;
        String key = target.equals("mongodb") ? "_id" : "id";
        for (String columns : List.of(
                COLUMNS.replace("{id:", "{" + key + ":"),
                "columns: {" + key + ": STRING}, new-columns: add, exclude: [ssn]")) {
            tables.add(Specs.pipeline(
                            "kafka: {bootstrap.servers: '127.0.0.1:1'}\nschema-registry: {url: 'http://127.0.0.1:"
                                    + registry.port() + "'}\ntables: {shop.items: {topic: items, format: " + format
                                    + ", key: [" + key + "], " + columns
                                    + (format.startsWith("debezium")
                                            ? ""
                                            : ", time: at, sequence: [rev], delete-when: {op: [D]}")
                                    + "}}",
                            Map.of())
                    .groups()
                    .get(0));
            payloads.add(tables.get(tables.size() - 1).payloads());
        }
    }

    public static void fuzzerInitialize(String[] arguments) {
        current = new Fuzzing(arguments[0], new StandInRegistry(), Path.of(arguments[1]));
    }

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        current.feed(input);
    }

    void feed(byte[] input) throws IOException {
        for (int table = 0; table < tables.size(); table++) {
            if (target.startsWith("file-")) {
                feedFile(tables.get(table).table(), input);
            } else {
                feedRecord(tables.get(table).table(), payloads.get(table), input);
            }
        }
    }

    /** Where there is no frame, what comes before a tab is the record's key. */
    private void feedRecord(TableSpec table, Payloads of, byte[] input) {
        int tab = frame.length > 0 ? -1 : ArrayUtils.indexOf(input, (byte) '\t');
        byte[] value = ArrayUtils.addAll(frame, Arrays.copyOfRange(input, tab + 1, input.length));
        Message message = new Message(tab < 0 ? null : Arrays.copyOf(input, tab), value.length == 0 ? null : value, 0);
        TableDefinition definition = table.definition();
        TableDecoder first = new TableDecoder(table.options(), definition.initialSchema(), of, warning -> {});
        NewFields wanted = new NewFields(table.options(), definition.initialSchema());
        first.gather(first.parse(message), wanted);
        TableSchema schema = definition.expecting(wanted.fields()).initialSchema();
        List<Decoded> entries = new ArrayList<>();
        new TableDecoder(table.options(), schema, of, warning -> {}).decode(message, ORIGIN, entries::add);
        assertThat(entries).isNotEmpty().allSatisfy(entry -> show(schema, entry));
    }

    private void feedFile(TableSpec table, byte[] input) throws IOException {
        Files.write(file, input);
        try {
            SourceFile source = SourceFiles.list(
                            file.getFileName().toString(), file.toUri().toString())
                    .get(0)
                    .hashed();
            List<SourceField> fields = new ArrayList<>();
            new FileSurvey(
                    table.options(),
                    table.definition().key(),
                    source,
                    new LoadKind.Changes(),
                    shape -> fields.addAll(shape.fields(table.options().privacy())));
            TableSchema schema = table.definition().expecting(fields).initialSchema();
            new FileDecoder(
                            table.options(),
                            schema,
                            source,
                            new LoadKind.Changes(),
                            new Origin(1, 1, "input", 0, 0, 0),
                            entry -> show(schema, entry))
                    .read();
        } catch (UserException e) {
            assertThat(e).hasMessageContaining("input");
        }
    }

    private static void show(TableSchema schema, Decoded entry) {
        if (entry.row() != null) {
            assertThat(Display.text(
                            Display.struct(schema.struct(), CellCodec.struct(schema.struct(), new Cells(entry.row())))))
                    .isNotEmpty();
        }
    }
}
