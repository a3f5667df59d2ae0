package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.evolve.RecordShapes;
import io.annals.connectors.formats.infer.Sample;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.registry.RegistryPayloads;
import io.annals.connectors.formats.registry.SchemaRegistry;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableGroup;
import io.annals.store.catalog.TableDefinition;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Specs;
import io.annals.testing.rig.StandInRegistry;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.types.Type;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Protobuf and JSON Schema, and a registry behind TLS. A real registry is among the interop tests. */
class RegistryFormatsTest {
    private static final String PROTO =
            "syntax = 'proto3'; package shop; import 'google/protobuf/timestamp.proto'; import 'google/protobuf/duration.proto';"
                    + " import 'google/protobuf/wrappers.proto'; import 'google/protobuf/struct.proto'; import 'google/type/date.proto'; import 'google/type/timeofday.proto';"
                    + " import 'confluent/type/decimal.proto'; import 'confluent/meta.proto'; import 'home.proto';"
                    + " enum Tier { NONE = 0; GOLD = 1; } message Item { int32 id = 1; %s map<int32, int32> other = 9; message Inner { string id = 1; } }";
    private static final Map<String, String> HOME =
            Map.of("home.proto", "syntax = 'proto2'; package shop.places; message Home { optional string city = 1; }");

    @AutoClose
    private final StandInRegistry registry = new StandInRegistry();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            int32 v = 2;                           |                        | int 0
            optional int32 v = 2;                  |                        | int null
            optional int32 v = 2 [(confluent.field_meta) = {doc: "x"}]; | 1000 | int 0
            oneof c { string v = 2; bool w = 3; }  | 1201611801             | string null
            uint32 v = 2;                          | 10ffffffff0f           | long 4294967295
            uint64 v = 2;                          | 10ffffffffffffffffff01 | decimal(20, 0) 18446744073709551615
            repeated sint32 v = 2;                 | 12020102               | list<int> [-1,1]
            Tier v = 2;                            | 1001                   | string GOLD
            Tier v = 2;                            | 1007                   | string 7
            bytes v = 2;                           | 1201ff                 | binary /w==
            map<int32, Tier> v = 2;                | 12020805               | map<string, string> {"5":"NONE"}
            places.Home v = 2;                     | 12030a0161             | struct {"city":"a"}
            Item v = 2;                            | 12020802               | string {"id":2,"other":{},"v":null}
            google.protobuf.Timestamp v = 2;       | 1205080110e807         | timestamptz 1970-01-01T00:00:01.000001Z
            google.protobuf.Timestamp v = 2;       | 12021001               | bad: has more decimals
            google.protobuf.Duration v = 2;        | 12020803               | decimal(28, 9) 3.000000000
            google.protobuf.Int64Value v = 2;      | 1200                   | long 0
            google.protobuf.Struct v = 2;          | 12090a070a016112022001 | string {"a":true}
            google.type.Date v = 2;                | 120708e80f1002181d     | date 2024-02-29
            google.type.Date v = 2;                | 1200                   | bad: is not a valid google.type.Date
            google.type.TimeOfDay v = 2;           | 1202080a               | time 10:00:00
            confluent.type.Decimal v = 2;          | 12050a017d1802         | string 1.25
            confluent.type.Decimal v = 2;          | 12090a01011880a8d6b907 | bad: is not a valid confluent.type.Decimal
            int32 v = 2;                           | 10013805               | int 1
            int32 v = 2;                           | 120161                 | bad: does not follow its schema, shop.Item
            string v = 2;                          | 1201ff                 | bad: does not follow its schema
            string v = 2;                          | 12ffffffff07           | bad: does not follow its schema
            """)
    void aProtobufFieldGetsAColumnOfItsType(String field, String hex, String expected) {
        byte[] start = registry.register("PROTOBUF", PROTO.formatted(field), HOME);

        assertShows(column("protobuf-confluent", message(start, "000801" + requireNonNullElse(hex, ""))), expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'type': 'integer'}                                          | 5            | long 5
            {'type': ['null', 'number']}                                 | 1.5          | double 1.5
            {'oneOf': [{'type': 'null'}, {'type': 'integer', 'connect.type': 'int32', 'title': 'io.debezium.time.Date'}]} | 1 | date 1970-01-02
            {'type': 'number', 'connect.type': 'bytes', 'title': 'org.apache.kafka.connect.data.Decimal', 'connect.parameters': {'scale': '2'}} | 1.5 | decimal(38, 2) 1.50
            {'type': 'string', 'format': 'date-time'}                    | '2024-01-01T02:00:00+02:00' | timestamptz 2024-01-01T00:00:00Z
            {'type': 'array', 'items': {'$ref': 'home.json#/$defs/city'}} | ['a']       | list<string> ["a"]
            {'$ref': 'home.json'}                                        | {'city': 'a'} | struct {"city":"a"}
            {'$ref': '#'}                                                | {'id': 2}    | string {"id":2}
            {'type': 'object', 'additionalProperties': {'type': 'boolean'}} | {'a': true} | map<string, boolean> {"a":true}
            {'oneOf': [{'type': 'string'}, {'type': 'integer'}]}         | 5            | string 5
                                                                         | [1]          | string [1]
            {'type': 'integer'}                                          | 'x'          | bad: is not a
            {'type': 'integer'}                                          | {            | bad: not valid JSON
            """)
    void aJsonPropertyGetsAColumnOfItsType(String property, String value, String expected) {
        byte[] start = registry.register(
                "JSON",
                "{'type': 'object', 'properties': {'id': {'type': 'integer'}"
                        + (property == null ? "" : ", 'v': " + property) + "}}",
                Map.of(
                        "home.json",
                        "{'type': 'object', 'properties': {'city': {'$ref': '#/$defs/city'}}, '$defs': {'city': {'type': 'string'}}}"));

        assertShows(
                column(
                        "json-confluent",
                        message(
                                start,
                                HexFormat.of()
                                        .formatHex(("{'id': 1, 'v': " + value + "}")
                                                .replace('\'', '"')
                                                .getBytes(UTF_8)))),
                expected);
    }

    @Test
    void aRecordNamesItsMessageAfterItsSchemasIdAlsoInAHeader() {
        byte[] start = registry.register("PROTOBUF", PROTO.formatted(""), HOME);
        Payloads payloads = entry("protobuf-confluent", "").payloads();
        byte[] header = ArrayUtils.addAll(start, HexFormat.of().parseHex("040000"));

        assertThat(payloads.value(message(start, "0400000a0161")).value()).isEqualTo(Map.of("id", "a"));
        assertThat(payloads.value(new Message(null, HexFormat.of().parseHex("0a0162"), 0, "items", name -> header))
                        .value())
                .isEqualTo(Map.of("id", "b"));
        assertShows(column("protobuf-confluent", message(start, "0208")), "bad: which of its schema's messages");
        assertShows(
                column("avro-confluent", message(registry.register("PROTOBUF", "no schema", Map.of()), "00")),
                "bad: is for 'format: protobuf-confluent'");
    }

    @Test
    void aStrayRecordInJsonDoesNotDecideASamplesFormat() {
        RegistryPayloads payloads = new RegistryPayloads(
                new SchemaRegistry("http://127.0.0.1:" + registry.port(), Map.of(), Duration.ZERO),
                DebeziumOptions.DEFAULTS,
                null);
        Message stray = new Message(null, "{\"test\": 1}".getBytes(UTF_8), 0, "items", name -> null);
        Sample sample = new Sample(null);

        sample.add(stray, payloads);
        sample.add(message(registry.register("PROTOBUF", PROTO.formatted(""), HOME), "000801"), payloads);

        assertThatThrownBy(() -> sample.add(stray, payloads)).hasMessageContaining("names no schema");
        assertThat(sample.format()).isEqualTo(RecordFormat.PROTOBUF_CONFLUENT);
        assertThat(sample.fields()).extracting(Sample.Field::name).containsExactly("id", "other");
    }

    @Test
    void protobufKeepsTheLimitsOfDepthAndSize() {
        byte[] start = registry.register("PROTOBUF", PROTO.formatted("repeated Item v = 2;"), HOME);
        ByteString nested = ByteString.EMPTY;
        for (int depth = 0; depth < 101; depth++) {
            nested = UnknownFieldSet.newBuilder()
                    .addField(
                            2,
                            UnknownFieldSet.Field.newBuilder()
                                    .addLengthDelimited(nested)
                                    .build())
                    .build()
                    .toByteString();
        }

        assertShows(
                column(
                        "protobuf-confluent",
                        message(start, "00" + HexFormat.of().formatHex(nested.toByteArray()))),
                "bad: nested more than 100 deep");
        assertShows(
                column("protobuf-confluent", message(start, "00" + "1200".repeat(1_000_001))),
                "bad: more than 1,000,000 messages");
        assertThatThrownBy(() -> column(
                        "protobuf-confluent",
                        message(registry.register("PROTOBUF", "message A { optional B b = 1; }", Map.of()), "00")))
                .isInstanceOf(UserException.class)
                .hasMessageContainingAll("\"B\" is not defined", "No record is lost");
    }

    @Test
    void aRegistryBehindTlsIsTrustedByItsCertificateAndGetsTheToken(@TempDir Path folder) throws Exception {
        String keytool =
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
        Path store = folder.resolve("store.p12");
        Processes.run(new ProcessBuilder(
                        keytool,
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=registry",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        store.toString(),
                        "-storepass",
                        "changeit"))
                .succeeded();
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(KeyStore.getInstance(store.toFile(), "changeit".toCharArray()), "changeit".toCharArray());
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(keys.getKeyManagers(), null, null);
        HttpsServer server = HttpsServer.create();
        server.setHttpsConfigurator(new HttpsConfigurator(tls));

        try (StandInRegistry secured = new StandInRegistry(server)) {
            Message message = message(secured.register("JSON", "{}", Map.of()), "7b7d");
            String settings = "url: 'https://127.0.0.1:" + secured.port() + "', bearer.auth.token: open-sesame";

            assertThatThrownBy(
                            () -> entry("json-confluent", settings).payloads().value(message))
                    .isInstanceOf(UserException.class)
                    .hasMessageContaining("is not trusted");
            assertThat(entry(
                                    "json-confluent",
                                    settings + ", ssl.truststore.location: '" + store
                                            + "', ssl.truststore.password: changeit")
                            .payloads()
                            .value(message)
                            .value())
                    .isEqualTo(Map.of());
            assertThat(secured.authorization()).isEqualTo("Bearer open-sesame");
        }
    }

    private static void assertShows(String shown, String expected) {
        if (expected.startsWith("bad: ")) {
            assertThat(shown).startsWith("bad: ").contains(expected.substring(5));
        } else {
            assertThat(shown).isEqualTo(expected);
        }
    }

    private static Message message(byte[] start, String hex) {
        return new Message(null, ArrayUtils.addAll(start, HexFormat.of().parseHex(hex)), 0);
    }

    private TableGroup entry(String format, String settings) {
        return Specs.pipeline(
                        "kafka: {bootstrap.servers: '127.0.0.1:1'}\nschema-registry: {"
                                + (settings.isEmpty() ? "url: 'http://127.0.0.1:" + registry.port() + "'" : settings)
                                + "}\n" + "tables: {shop.items: {topic: items, format: " + format
                                + ", columns: {id: BIGINT}, new-columns: add, key: [id], time: $kafka.timestamp}}",
                        Map.of())
                .groups()
                .get(0);
    }

    /** The type and the value that the field v gets in a table which adds columns, or why the record is bad. */
    private String column(String format, Message message) {
        TableGroup entry = entry(format, "");
        InputOptions options = entry.table().options();
        TableDefinition definition = entry.table().definition();
        try {
            definition = definition.expecting(new RecordShapes(options, entry.payloads())
                    .of(new MessageParser(options, entry.payloads(), true).parse(message))
                    .fields(options.privacy()));
        } catch (BadRecordException e) {
            // Decoding says why.
        }
        TableSchema schema = definition.initialSchema();
        List<Decoded> entries = new ArrayList<>();
        new TableDecoder(options, schema, entry.payloads(), warning -> {})
                .decode(message, new Origin(1, 0, "items", 0, 0, 0), entries::add);
        if (entries.get(0) instanceof Decoded.Reject reject) {
            return "bad: " + reject.reason();
        }
        Type type = schema.struct().fieldType("v");
        return type.toString().replaceAll("struct<.*", "struct") + " "
                + Display.text(Display.struct(
                                schema.struct(),
                                CellCodec.struct(
                                        schema.struct(),
                                        new Cells(entries.get(0).row())))
                        .get("v"));
    }
}
