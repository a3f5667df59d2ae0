package io.annals.connectors;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.files.SourceFiles;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.registry.RegistryPayloads;
import io.annals.connectors.formats.registry.SchemaRegistry;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.TimeOptions;
import io.annals.core.Json;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.core.schema.Privacy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The same two rows, as programs wrote them that are not in Java. The script beside the files made them. */
class OtherWritersTest {
    private static final Path FILES =
            Path.of("src/test/resources/other-writers").toAbsolutePath();

    private static List<Column> columns(String fields) {
        return ((RowType) LogicalTypeParser.parse("ROW<" + fields + ">", OtherWritersTest.class.getClassLoader()))
                .getFields().stream()
                        .map(field -> new Column(field.getName(), field.getType(), field.getName()))
                        .toList();
    }

    private static final List<Column> COLUMNS = columns(
            "id BIGINT, name STRING, price DECIMAL(10, 2), born DATE, seen TIMESTAMP_LTZ(6), tags ARRAY<STRING>, home ROW<city STRING>");
    private static final TableSchema TABLE = new TableSchema(
            ColumnTypes.stored(COLUMNS),
            List.of("id"),
            null,
            new Tracking(List.of(), List.of(), List.of(), true, false, Micros.NONE, null, null, null));
    private static final Origin ORIGIN = new Origin(1, 1, "input", 0, 0, 0);
    private static final List<String> EXPECTED = List.of(
            "1 Früh -12.50 1969-12-31 2024-01-31T10:00:00.123456Z [\"a\",null] {\"city\":\"Oslo\"}",
            "2 null null null null [] null");

    private final List<String> rows = new ArrayList<>();

    @ParameterizedTest
    @ValueSource(strings = {"default.parquet", "int96.parquet", "pages-v2.parquet"})
    void parquetFromPyArrow(String name) {
        SourceFile file = SourceFiles.list(name, FILES.resolve(name).toString()).get(0);

        new FileDecoder(options(RecordFormat.JSON), TABLE, file, new LoadKind.Extract(0), ORIGIN, this::note).read();

        assertThat(rows).isEqualTo(EXPECTED);
    }

    @Test
    void avroFromFastavro() throws IOException {
        byte[] schema = Json.write(Map.of("schema", Files.readString(FILES.resolve("schema.avsc"))))
                .getBytes(UTF_8);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/schemas/ids/1", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(schema);
            }
        });
        server.start();
        try {
            SchemaRegistry registry =
                    new SchemaRegistry("http://127.0.0.1:" + server.getAddress().getPort(), Map.of(), Duration.ZERO);
            TableDecoder decoder = new TableDecoder(
                    options(RecordFormat.AVRO_CONFLUENT),
                    TABLE,
                    new RegistryPayloads(registry, DebeziumOptions.DEFAULTS, RecordFormat.AVRO_CONFLUENT),
                    warning -> {});
            for (String name : List.of("row-1.bin", "row-2.bin")) {
                byte[] framed = ArrayUtils.addAll(new byte[] {0, 0, 0, 0, 1}, Files.readAllBytes(FILES.resolve(name)));
                decoder.decode(new Message(null, framed, 0), ORIGIN, this::note);
            }
        } finally {
            server.stop(0);
        }

        assertThat(rows).isEqualTo(EXPECTED);
    }

    private static InputOptions options(RecordFormat format) {
        return new InputOptions(
                format,
                COLUMNS,
                null,
                format.needsRegistry() ? InputOptions.KAFKA_TIMESTAMP : null,
                List.of(),
                null,
                Map.of(),
                Map.of(),
                InputOptions.Partial.OFF,
                TimeOptions.ISO,
                null,
                FileOptions.DEFAULTS,
                DebeziumOptions.DEFAULTS,
                null,
                Micros.NONE,
                InputOptions.NewColumns.WARN,
                Privacy.NONE,
                false);
    }

    private void note(Decoded entry) {
        rows.add(
                entry instanceof Decoded.Reject reject
                        ? reject.reason()
                        : Display.struct(TABLE.struct(), CellCodec.struct(TABLE.struct(), new Cells(entry.row())))
                                .values()
                                .stream()
                                .map(Display::text)
                                .collect(joining(" ")));
    }
}
