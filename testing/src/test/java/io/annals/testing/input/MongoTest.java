package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.Json;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.Warning;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The events of Debezium's MongoDB connector. The live one is among the interop tests. */
class MongoTest {
    private static Decoding column(String type, String more) {
        return Decoding.of("format: debezium-json, columns: {_id: STRING, v: '" + type + "'}, key: [_id]" + more);
    }

    private static String event(String op, String after, long millis, int ord, String more) {
        return "{\"op\": \"%s\", \"before\": null, \"after\": %s, \"source\": {\"connector\": \"mongodb\", \"ts_ms\": %d, \"ord\": %d}%s}"
                .formatted(op, after == null ? "null" : Json.write(after.replace('\'', '"')), millis, ord, more);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            STRING           | {'$oid': '65920080aaaaaaaaaaaaaaaa'}                  | 65920080aaaaaaaaaaaaaaaa
            BIGINT           | {'$numberLong': '9007199254740993'}                   | 9007199254740993
            INT              | {'$numberInt': '7'}                                   | 7
            DOUBLE           | {'$numberDouble': '-Infinity'}                        | -Infinity
            DOUBLE           | NaN                                                   | NaN
            DECIMAL(6, 2)    | {'$numberDecimal': '1.2E+3'}                          | 1200.00
            TIMESTAMP_LTZ(3) | {'$date': -1}                                         | 1969-12-31T23:59:59.999Z
            TIMESTAMP_LTZ(3) | {'$date': '2024-01-01T00:00:00Z'}                     | 2024-01-01T00:00:00Z
            TIMESTAMP_LTZ(3) | {'$date': {'$numberLong': '1000'}}                    | 1970-01-01T00:00:01Z
            BYTES            | {'$binary': 'AQI=', '$type': '00'}                    | AQI=
            STRING           | {'$binary': {'base64': 'AAAAAAAAAAAAAAAAAAAAAQ==', 'subType': '04'}} | 00000000-0000-0000-0000-000000000001
            ARRAY<BIGINT>    | [{'$numberLong': '1'}, null]                          | [1,null]
            STRING           | {'$oid': 'x'}                                         | bad: in after,
            STRING           | 1, 'v': 2                                             | bad: in after,
            """)
    void extendedJsonIsReadInEveryMode(String type, String value, String expected) {
        assertThat(column(type, "").shown(event("c", "{'_id': 1, 'v': " + value + "}", 1000, 1, "")))
                .startsWith(expected);
    }

    @Test
    void aDeleteHasItsKeyOnlyInKafkaAndAnUpdateNeedsItsDocument() {
        byte[] key = Json.write(Map.of("id", "{\"$oid\": \"65920080aaaaaaaaaaaaaaaa\"}"))
                .getBytes(UTF_8);
        Decoding table = column("INT", "");
        ChangeEntry inserted = table.change(event("c", "{'_id': {'$oid': '65920080aaaaaaaaaaaaaaaa'}}", 1000, 1, ""));

        ChangeEntry deleted =
                (ChangeEntry) table.entries(key, event("d", null, 1000, 2, "").getBytes(UTF_8))
                        .get(0);
        Decoded.Reject partial = (Decoded.Reject)
                table.entries(key, event("u", null, 1000, 2, "").getBytes(UTF_8))
                        .get(0);

        assertThat(deleted.kind().isGone()).isTrue();
        assertThat(Stream.of(deleted, partial)
                        .map(entry -> table.table().definition().initialSchema().keyOf(entry.row())))
                .containsOnly(table.table().definition().initialSchema().keyOf(inserted.row()));
        assertThat(partial.reason()).contains("capture.mode to change_streams_update_full");
        assertThat(table.shown(event("d", null, 1000, 2, ""))).contains("and the record no key");
        assertThat(table.shown(event("c", "{'v': " + "[".repeat(5000) + "]".repeat(5000) + "}", 1000, 2, "")))
                .contains("nested more than 100 deep");
    }

    @Test
    void anObjectIsNotTakenForOneOfDebeziumsTypes(@TempDir Path folder) {
        Project project = new Project(folder).table("format: debezium-json, columns: auto, key: [_id]");

        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                event(
                                        "c",
                                        "{'_id': 1, 'a': {'scale': 5, 'value': 4}, 'b': {'seconds': 30}}",
                                        0,
                                        1,
                                        "")))
                .succeeded();

        assertThat(project.brief())
                .containsExactly("1 {\"scale\":5,\"value\":4} {\"seconds\":30} 1970-01-01 9999-12-31 true");
    }

    @Test
    void positionsRiseWithTheSecondAndThenWithTheOperation() {
        Decoding table = column("INT", "");
        assertThat(Stream.of(
                                event("r", "{'_id': 1}", 1000, 9, ""),
                                event("u", "{'_id': 1}", 1700, 9, ""),
                                event("u", "{'_id': 1}", 1700, 10, ""),
                                event("u", "{'_id': 1}", 2000, 1, ""))
                        .map(event ->
                                HexFormat.of().formatHex(table.change(event).sequence())))
                .isSorted()
                .doesNotHaveDuplicates();
    }

    @Test
    void aSnapshotThatSendsADocumentAfterItHasChangedDoesNotRevertIt(@TempDir Path folder) {
        long day = 86_400_000;
        Project project = new Project(folder).table("format: debezium-json, columns: {_id: INT, v: INT}, key: [_id]");

        project.annals(
                        "load",
                        project.write(
                                "events.jsonl",
                                event("r", "{'_id': 1, 'v': 1}", day + 5000, -1, ""),
                                event("u", "{'_id': 1, 'v': 2}", day, 1, ""),
                                event("r", "{'_id': 1, 'v': 3}", 2 * day, -1, "")))
                .succeeded();

        assertThat(project.brief())
                .containsExactly("1 2 1970-01-02 1970-01-03 false", "1 3 1970-01-03 9999-12-31 true");
    }

    @Test
    void aRejectKeepsNothingPrivateAndADocumentLookedUpLateIsReported() {
        Decoding table = column("INT", ", exclude: [ssn]");
        String update =
                ", \"updateDescription\": {\"updatedFields\": " + Json.write("{\"v\": 1, \"ssn\": \"078-05\"}") + "}";
        assertThat(((Decoded.Reject) table.entry(event("u", "{'_id': 1, 'v': 'x', 'ssn': '078-05'}", 1000, 1, update)))
                        .raw())
                .contains("\"v\":\"x\"")
                .doesNotContain("078");

        for (int now = 1; now <= 2; now++) {
            List<Warning> warnings = new ArrayList<>();
            new TableDecoder(
                            table.table().options(),
                            table.table().definition().initialSchema(),
                            Payloads.JSON,
                            warnings::add)
                    .decode(
                            new Message(
                                    null,
                                    event("u", "{'_id': 1, 'v': " + now + "}", 1000, 1, update)
                                            .getBytes(UTF_8),
                                    0),
                            new Origin(1, 0, "topic", 0, 0, 0),
                            entry -> {});
            assertThat(warnings).hasSize(now - 1);
        }
    }
}
