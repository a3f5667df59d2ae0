package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.row.Key;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Debezium's events as its documentation describes them. The live connectors are among the interop tests. */
class DebeziumTest {
    private static final String POSTGRES = "\"connector\": \"postgresql\", \"lsn\": 1";

    private static Decoding column(String type, String settings) {
        return Decoding.of("format: debezium-json, columns: {id: INT, v: '" + type + "'}, key: [id], "
                + requireNonNullElse(settings, ""));
    }

    private static String event(String op, String value, String source) {
        return "{\"op\": \"%s\", \"ts_ms\": 9, \"%s\": {\"id\": 1, \"v\": %s}, \"source\": {\"ts_ms\": 1000, %s}}"
                .formatted(op, op.equals("d") ? "before" : "after", value, source);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            DATE             | 19723                         | 2024-01-01 |
            DATE             | "2017-09-15Z"                 | 2017-09-15 | debezium: {time.precision.mode: isostring}, time-zone: Asia/Tokyo
            TIME(3)          | 1500                          | 00:00:01.5 |
            TIME(6)          | 1500                          | 00:00:00.0015 |
            TIME(6)          | "01:00:00+02:00"              | 23:00:00 |
            TIMESTAMP(3)     | 1000                          | 1970-01-01T00:00:01 | time-zone: Asia/Tokyo
            TIMESTAMP(6)     | 1000                          | 1970-01-01T00:00:00.001 |
            TIMESTAMP(6)     | 1000                          | 1970-01-01T00:00:01 | debezium: {time.precision.mode: connect}
            TIMESTAMP(6)     | 9223372036825200000           | 9999-12-31T00:00:00 |
            TIMESTAMP(6)     | "2024-01-01T01:00:00Z"        | 2024-01-01T01:00:00 | debezium: {time.precision.mode: isostring}, time-zone: Asia/Tokyo
            TIMESTAMP_LTZ(6) | "-infinity"                   | 0001-01-01T00:00:00Z |
            DECIMAL(10, 2)   | "1234"                        | -26588.24 |
            DECIMAL(10, 2)   | "1234"                        | 1234.00 | debezium: {decimal.handling.mode: string}
            DECIMAL(10, 2)   | 12.5                          | 12.50 |
            DECIMAL(10, 2)   | {"scale": 1, "value": "fQ=="} | 12.50 |
            BYTES            | "00ff"                        | AP8= | debezium: {binary.handling.mode: hex}
            ARRAY<DATE>      | [1, null]                     | ["1970-01-02",null] |
            DATE             | 2146033979                    | 9999-12-31 |
            DATE             | -2147472692                   | 9999-12-31 |
            DATE             | -2147472691                   | 0001-01-01 |
            DATE             | 1000000000                    | bad: v 1000000000 is too far out to be a date, and is not known as one of PostgreSQL's infinities. |
            TIMESTAMP(3)     | -9223372036832400             | 0001-01-01T00:00:00 |
            TIMESTAMP(6)     | 9223372036825200              | 2262-04-11T23:47:16.825200 |
            TIME(6)          | -1                            | bad: v PT-0.000001S is a TIME outside of a day. Declare a STRING, or a BIGINT, which holds its microseconds. |
            BIGINT           | {"scale": 0, "value": "FAA="} | 5120 |
            DOUBLE           | {"scale": 1, "value": "fQ=="} | 12.5 |
            """)
    void withoutASchemaTheDeclaredTypeAndTheSettingsDecide(String type, String json, String shown, String settings) {
        assertThat(column(type, settings).shown(event("u", json, POSTGRES))).isEqualTo(shown);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            TIMESTAMP(6)     | io.debezium.time.Timestamp              | 1000            | 1970-01-01T00:00:01
            TIMESTAMP(6)     | io.debezium.time.NanoTimestamp          | 1000            | 1970-01-01T00:00:00.000001
            TIMESTAMP_LTZ(6) | io.debezium.time.MicroTimestamp         | 1000            | 1970-01-01T00:00:00.001Z
            TIMESTAMP(6)     | io.debezium.time.IsoTimestamp           | "2024-01-01T01:00:00Z" | 2024-01-01T01:00:00
            TIME(6)          | org.apache.kafka.connect.data.Time      | 1000            | 00:00:01
            TIME(6)          | io.debezium.time.NanoTime               | 1000            | 00:00:00.000001
            TIME(6)          | io.debezium.time.MicroTime              | 90000000000     | bad: v PT25H is a TIME outside of a day. Declare a STRING, or a BIGINT, which holds its microseconds.
            STRING           | io.debezium.time.MicroTime              | 86400000000     | 24:00:00
            STRING           | io.debezium.time.MicroTime              | -3020399500000  | -838:59:59.5
            BIGINT           | io.debezium.time.Time                   | -1500           | -1500000
            DATE             | io.debezium.time.IsoDate                | "+292278994-08-16Z" | 9999-12-31
            DATE             | io.debezium.time.IsoDate                | "2017-09-15Z"   | 2017-09-15
            DECIMAL(10, 4)   | org.apache.kafka.connect.data.Decimal   | "B88="          | 19.9900
            BYTES            | io.debezium.data.Bits                   | "AQ=="          | AQA=
            BIGINT           | io.debezium.time.MicroDuration          | 5               | 5
            STRING           | io.debezium.data.EnumSet                | "a,b"           | a,b
            MAP<STRING, INT> | io.debezium.data.Json                   | "{\\"a\\": 1}"  | {"a":1}
            """)
    void withASchemaItsLogicalTypesDecide(String type, String logical, String json, String shown) {
        String schema = "{\"fields\": [{\"field\": \"after\", \"fields\": [{\"field\": \"v\", \"name\": \"" + logical
                + "\", \"parameters\": {\"scale\": \"2\", \"length\": \"12\"}}]}]}";

        assertThat(column(type, null)
                        .shown("{\"schema\": " + schema + ", \"payload\": " + event("u", json, POSTGRES) + "}"))
                .isEqualTo(shown);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            STRING              | "__debezium_unavailable_value"
            BYTES               | "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
            ARRAY<STRING>       | ["__debezium_unavailable_value"]
            ARRAY<STRING>       | ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]
            ARRAY<DATE>         | [95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]
            MAP<STRING, STRING> | {"__debezium_unavailable_value": "__debezium_unavailable_value"}
            STRING              | "{\\"__debezium_unavailable_value\\":\\"__debezium_unavailable_value\\"}"
            """)
    void aPlaceholderMeansAsBefore(String type, String json) {
        assertThat(column(type, null).shown(event("u", json, POSTGRES))).isEqualTo("as before");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            postgresql | "sequence": "[\\"9\\",\\"100\\"]"                     | "sequence": "[\\"10\\",\\"99\\"]"
            mysql      | "file": "bin.999999", "pos": 900, "row": 0           | "file": "bin.1000000", "pos": 4, "row": 0
            mariadb    | "file": "bin.000001", "pos": 9, "row": 9             | "file": "bin.000001", "pos": 10, "row": 0
            sqlserver  | "commit_lsn": "00000027:0000075f:0005"               | "commit_lsn": "00000028:00000000:0001"
            oracle     | "commit_scn": "99", "scn": "98"                      | "commit_scn": "100", "scn": "97"
            oracle     | "commit_scn": "99", "txSeq": 9                       | "commit_scn": "99", "txSeq": 10
            """)
    void logPositionsCompareAsNumbers(String connector, String earlier, String later) {
        Function<String, Key> order = position -> new Key(column("INT", null)
                .change(event("u", "1", "\"connector\": \"" + connector + "\", " + position))
                .sequence());

        assertThat(order.apply(earlier)).isLessThan(order.apply(later));
    }

    @Test
    void theTimeIsTheCommitsAndNeverTheConnectors() {
        assertThat(column("INT", null).change(event("u", "1", POSTGRES)).time()).isEqualTo(1_000_000);
        assertThat(column("INT", null)
                        .change(event("u", "1", "\"connector\": \"oracle\", \"commit_ts_ms\": 2000"))
                        .time())
                .isEqualTo(2_000_000);
    }

    @Test
    void aDeleteUsesOnlyTheKey() {
        ChangeEntry delete = column("INT NOT NULL", null).change(event("d", "\"filler\"", POSTGRES));

        assertThat(delete.kind()).isEqualTo(ChangeEntry.Kind.DELETE);
    }

    @Test
    void aPlaceholderAlsoStandsForWhatIsInsideIt() {
        Decoding decoding =
                Decoding.of("format: debezium-json, columns: {id: INT, v: {type: STRING, from: v.city}}, key: [id]");

        assertThat(decoding.shown(event("u", "\"__debezium_unavailable_value\"", POSTGRES)))
                .isEqualTo("as before");
    }

    @Test
    void aKeyThatIsNotTheConnectorsIsRejectedOrFollowed() {
        Decoding decoding = Decoding.of("format: debezium-json, columns: {id: INT, v: STRING}, key: [v]");
        String update =
                event("u", "\"new\"", POSTGRES).replace("{\"op\"", "{\"before\": {\"id\": 1, \"v\": \"old\"}, \"op\"");

        assertThat(decoding.shown(decoding.entries("{\"id\": 1}".getBytes(UTF_8), update.getBytes(UTF_8))
                        .get(0)))
                .contains("message.key.columns");
        assertThat(decoding.entries(update.getBytes(UTF_8)))
                .extracting(entry -> ((ChangeEntry) entry).kind() + " " + decoding.shown(entry))
                .containsExactly("DELETE old", "CHANGE new");
    }

    @Test
    void whatCannotBeRecordedSaysHow() {
        Decoding decoding = column("STRING", null);

        assertThat(decoding.entries(
                        event("c", "\"__debezium_unavailable_value\"", POSTGRES).getBytes(UTF_8)))
                .satisfiesExactly(
                        change -> assertThat(((ChangeEntry) change).kind()).isEqualTo(ChangeEntry.Kind.CHANGE),
                        reject -> assertThat(decoding.shown(reject)).contains("REPLICA IDENTITY FULL"));
        assertThat(decoding.entries(null)).singleElement().isInstanceOf(Decoded.Skipped.class);
        assertThat(decoding.shown("{\"id\": 1}")).contains("delete-when");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "connector": "mariadb", "name": "shop", "server_id": 7 | shop/7  |
            "connector": "mysql", "name": "shop", "server_id": 7   | shop/7  |
            "connector": "sqlserver", "name": "shop", "db": "eu"   | shop/eu |
            "connector": "postgresql", "name": "shop"              |         |
            "connector": "mariadb", "server_id": 7, "pos": 1       |         | sequence: [source.pos]
            "connector": "mariadb", "server_id": 7                 |         | time: source.ts_ms, time-unit: millis
            """)
    void theLogIsNamedOnlyWhereItOutranksTime(String source, String log, String settings) {
        assertThat(column("INT", settings).change(event("u", "1", source)).log())
                .isEqualTo(log);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"ts_ms\": 1}",
                "{\"status\": \"BEGIN\", \"id\": \"5:7\", \"event_count\": null, \"data_collections\": null, \"ts_ms\": 1}",
                "{\"source\": {}, \"databaseName\": \"shop\", \"ddl\": \"DROP TABLE t\", \"tableChanges\": []}"
            })
    void controlMessagesSayNothing(String message) {
        assertThat(column("INT", null).entry(message)).isInstanceOf(Decoded.Skipped.class);
    }

    @Test
    void aFieldNamedSourceDoesNotGetInTheWayOfTheSourceBlock() {
        Decoding decoding =
                Decoding.of("format: debezium-json, columns: {id: INT, v: {type: INT, from: source.lsn}}, key: [id]");
        assertThat(decoding.shown(event("u", "0, \"source\": \"{fair\"", POSTGRES)))
                .isEqualTo("1");
    }

    @Test
    void aWrapperWhoseNamesHaveBeenSortedIsTakenOffToo() {
        String event =
                "{'payload': {'id': 1, 'v': %s}, 'schema': {'fields': [{'field': 'v', 'name': 'io.debezium.time.Date', 'type': 'int32'}], 'type': 'struct'}}"
                        .replace('\'', '"');
        Decoding decoding = Decoding.of("key: [id], time: id, time-unit: seconds, columns: {id: INT, v: DATE}");

        assertThat(decoding.shown(event.formatted("1"))).isEqualTo("1970-01-02");
        assertThat(decoding.shown(event.formatted("2"))).isEqualTo("1970-01-03");
    }

    @Test
    void aFlattenedEventWithASchemaIsUnwrappedUnlessTheTableReadsTheWrapper() {
        String event =
                "{'schema': {'type': 'struct', 'fields': [{'field': 'v', 'type': 'int32', 'name': 'io.debezium.time.Date'}]}, 'payload': {'id': 1, 'v': %s}}"
                        .replace('\'', '"');
        String settings = "key: [id], time: id, time-unit: seconds, columns: ";

        assertThat(Decoding.of(settings + "{id: INT, v: DATE}").shown(event.formatted("1")))
                .isEqualTo("1970-01-02");
        assertThat(Decoding.of(settings + "{id: INT, v: DATE}")
                        .shown(event.formatted("\"__debezium_unavailable_value\"")))
                .isEqualTo("as before");
        assertThat(Decoding.of(settings + "{id: {type: INT, from: payload.id}, v: {type: INT, from: payload.v}}")
                        .shown(event.formatted("1")))
                .isEqualTo("1");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        TIME(6) | 'hour': 1, 'minute': 0, 'second': 0, 'nanos': 0, 'offsetSeconds': 7200                | 23:00:00
        TIME(6) | 'years': 0, 'months': 0, 'days': 0, 'hours': 1, 'minutes': 2, 'seconds': 3, 'nanos': 0   | 01:02:03
        BIGINT  | 'years': 0, 'months': 0, 'days': 0, 'hours': -1, 'minutes': 0, 'seconds': 0, 'nanos': -1000 | -3600000001
        BIGINT  | 'years': 0, 'months': 1, 'days': 0, 'hours': 0, 'minutes': 0, 'seconds': 0, 'nanos': 0   | has months
        DATE    | 'year': 0, 'month': 0, 'day': 0                                                       | is not a DATE
        """)
    void structuredTimesThatOnlyOtherDatabasesSend(String type, String parts, String expected) {
        assertThat(column(type, null).shown(event("c", "{" + parts.replace('\'', '"') + "}", POSTGRES)))
                .contains(expected);
    }

    @Test
    void aFileOfFlattenedEventsKeepsItsFoldersValuesAndADeleteNeedsOnlyItsKey(@TempDir Path folder) {
        Project project = new Project(folder)
                .table(
                        "columns: {id: INT, b: BYTES, region: STRING, schema: STRING}, key: [id], time: at, delete-when: {op: [D]}");
        project.write("in/region=eu/a.jsonl", """
{'schema': 'public', 'id': 1, 'at': '2024-01-01'}
{'schema': {}, 'payload': {'id': 2, 'at': '2024-01-01'}}
{'schema': {}, 'payload': {'id': 2, 'at': '2024-01-02', 'op': 'D', 'b': '?'}}""".replace('\'', '"'));

        project.annals("load", "in").succeeded();

        assertThat(project.brief())
                .containsExactly(
                        "1 null eu public 2024-01-01 9999-12-31 true", "2 null eu null 2024-01-01 2024-01-02 false");
    }
}
