package io.annals.connectors.formats.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.core.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The parts of Confluent's API that the registry in the interop tests does not have. */
class SchemaRegistryTest {
    private static final UUID GUID = UUID.fromString("3f2b8c1e-5a47-4d09-9b61-0c7e2f4a8d35");
    private static final String PLAIN =
            "{'type': 'record', 'name': 'Value', 'namespace': 'my-shop.public', 'fields': [{'name': 'id', 'type': 'int'}]}";
    private static final String REFERRING =
            "{'type': 'record', 'name': 'Item', 'fields': [{'name': 'id', 'type': 'int'}, {'name': 'v', 'type': 'Tier'}]}";
    private static final Map<String, Map<String, Object>> ANSWERS = Map.of(
            "/schemas/ids/1",
            schema(PLAIN),
            "/schemas/guids/" + GUID,
            schema(PLAIN),
            "/schemas/ids/2?subject=items-value",
            Map.of(
                    "schema",
                    REFERRING.replace('\'', '"'),
                    "subject",
                    ":.eu:items-value",
                    "references",
                    List.of(Map.of("name", "Tier", "subject", "tier", "version", 3))),
            "/subjects/:.eu:tier/versions/3?deleted=true",
            schema("{'type': 'enum', 'name': 'Tier', 'symbols': ['gold']}"));

    private HttpServer server;

    private static Map<String, Object> schema(String text) {
        return Map.of("schema", text.replace('\'', '"'));
    }

    @BeforeEach
    void start() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                if (exchange.getRequestURI().getPath().startsWith("/console")) {
                    exchange.sendResponseHeaders(200, 0);
                    exchange.getResponseBody().write("<html>".getBytes(UTF_8));
                    return;
                }
                Map<String, Object> answer =
                        ANSWERS.get(URLDecoder.decode(exchange.getRequestURI().toString(), UTF_8));
                exchange.sendResponseHeaders(answer == null ? 404 : 200, 0);
                exchange.getResponseBody()
                        .write(Json.write(answer == null ? Map.of("error_code", 40403) : answer)
                                .getBytes(UTF_8));
            }
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private Object read(String header, String value) {
        SchemaRegistry registry =
                new SchemaRegistry("http://127.0.0.1:" + server.getAddress().getPort(), Map.of(), Duration.ZERO);
        return new RegistryPayloads(registry, DebeziumOptions.DEFAULTS, RecordFormat.AVRO_CONFLUENT)
                .value(new Message(
                        null,
                        HexFormat.of().parseHex(value),
                        0,
                        "items",
                        name -> header != null && name.equals("__value_schema_id")
                                ? HexFormat.of().parseHex(header)
                                : null))
                .value();
    }

    @Test
    void aNamespaceMayHaveAHyphen() {
        assertThat(read(null, "00000000010e")).isEqualTo(Map.of("id", 7L));
    }

    @Test
    void anIdIsFoundInItsSubjectsContextAndSoIsAReferenceThatWasSoftDeleted() {
        assertThat(read(null, "00000000020e00")).isEqualTo(Map.of("id", 7L, "v", "gold"));
    }

    @Test
    void anIdMayBeInAHeader() {
        assertThat(read("01" + GUID.toString().replace("-", ""), "0e")).isEqualTo(Map.of("id", 7L));
        assertThat(read("0000000001", "00")).isEqualTo(Map.of("id", 0L));
        assertThatThrownBy(() -> read("01" + "00".repeat(16), "0e"))
                .hasMessageContaining("no schema with the id 00000000-");
    }

    @Test
    void aWebPageIsNoRegistry() {
        SchemaRegistry registry = new SchemaRegistry(
                "http://127.0.0.1:" + server.getAddress().getPort() + "/console", Map.of(), Duration.ZERO);
        assertThatThrownBy(registry::check).hasMessageContainingAll("did not answer in JSON", "Check the 'url'");
    }
}
