package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.formats.expression.CompiledExpression;
import io.annals.connectors.formats.expression.ExpressionSyntax;
import io.annals.connectors.formats.expression.WrongExpressionException;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.Expression;
import io.annals.core.Json;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.problem.UsageException;
import io.annals.testing.rig.Specs;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code expr} and {@code where} make of single records, and which expressions a pipeline file may have. */
class ExpressionsTest {
    private static final String KEYED = "key: [id], time: $kafka.timestamp, ";
    private static final String PLACEHOLDER = "__debezium_unavailable_value";

    private static Decoding computing(String type, String expr, String... more) {
        return Decoding.of(KEYED + "columns: {id: INT, v: {type: " + Json.write(type) + ", expr: " + Json.write(expr)
                + "}, n: INT}, " + String.join(", ", more));
    }

    private static String event(String fields, String after) {
        return Specs.json(
                "{'schema': {'fields': [{'field': 'after', 'type': 'struct', 'fields': [{'field': 'id', 'type': 'int32'}, "
                        + fields + "]}]},"
                        + " 'payload': {'op': 'u', 'source': {'connector': 'postgresql', 'ts_ms': 5, 'lsn': 1}, 'after': {'id': 1, "
                        + after + "}}}");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " | ", quoteCharacter = '~', textBlock = """
            STRING | LOWER(TRIM(`Domain Name`)) | "domain name": " A.Example" | a.example
            STRING | COALESCE(a, b, 'none') | "a": null | none
            STRING | CONCAT(a, '/', A) | "a": 1.50 | 1.50/1.50
            INT | n * 2 + id | "n": 20 | 41
            DECIMAL(8, 2) | REPLACE(price, '$', '') | "price": "$12.50" | 12.50
            STRING | address.city || '!' | "address": {"City": "Oslo"} | Oslo!
            STRING | address.city | "address.city": "Oslo" | Oslo
            STRING | tags[2] | "tags": ["a", "b"] | b
            STRING | items[1].sku || items[n].size | "n": 2, "items": [{"sku": "x"}, {"size": 7}] | x7
            STRING | labels['a.b'] | "labels": {"a.b": "c"} | c
            STRING | JSON_VALUE(doc, '$.a' DEFAULT 'none' ON ERROR) | "doc": {"a": "b"} | b
            BIGINT | EXTRACT(DOW FROM CAST(sold AS DATE)) | "sold": "2024-01-01" | 2
            STRING | TRIM(BOTH FROM key) -- no field: here | "key": " k " | k
            STRING | CASE WHEN kind IN ('a', 'b') THEN 'in' ELSE 'outside' END | "kind": "b" | in
            BOOLEAN | kind NOT LIKE 'it''s%' AND n BETWEEN 1 AND 3 | "kind": "it", "n": 2 | true
            STRING | IFNULL(REGEXP_EXTRACT(`value`, '(\\d+)'), URL_DECODE('a%20b')) | "value": "x" | a b
            ARRAY<STRING> | ARRAY_DISTINCT(SPLIT(list, ';')) | "list": "a;b;a" | ["a","b"]
            ROW<a INT, b STRING> | CAST(ROW(n, 'x') AS ROW<a INT, b STRING>) | "n": 3 | {"a":3,"b":"x"}
            DATE | TO_DATE(d, 'dd/MM/yyyy') + INTERVAL '1' DAY | "d": "31/01/2024" | 2024-02-01
            BOOLEAN | CAST(a AS DECIMAL(38, 9)) > 0 AND CAST(f AS BOOLEAN) | "a": 0.99, "f": true | true
            BOOLEAN | CAST(a AS STRING) > b AND TO_DATE(d) = '2024-01-01' | "a": 9, "b": 10, "d": "2024-01-01" | true
STRING | SHA256('a') IS NULL | "n": 1 | false
            DECIMAL(8, 2) | REPLACE(price, '$', '') | "price": "$1.234" | bad: v "1.234" has more decimals than a DECIMAL(8, 2) keeps
            INT | CAST(a AS INT) | "a": "x" | bad: v has an 'expr' that fails on this record: For input string: 'x'
            INT | 1 / n | "n": 0 | bad: v has an 'expr' that fails on this record: / by zero
            INT | n + 1 | "n": "many" | bad: v reads n, where "many" is not an INT
            """)
    void anExpressionGivesItsColumnAValue(String type, String expr, String fields, String expected) {
        String shown = computing(type, expr).shown("{\"id\": 1, " + fields + "}");
        assertThat(expected.startsWith("bad") ? StringUtils.left(shown, expected.length()) : shown)
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"Europe/Oslo, 2024-06-30T22:00:00Z", "+05:30, 2024-06-30T18:30:00Z", "UTC, 2024-07-01T00:00:00Z"})
    void timesAreInTheTablesZone(String zone, String instant) {
        assertThat(computing("TIMESTAMP_LTZ(3)", "CAST(d AS TIMESTAMP_LTZ(3))", "time-zone: '" + zone + "'")
                        .shown("{\"id\": 1, \"d\": \"2024-07-01 00:00:00\"}"))
                .isEqualTo(instant);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " | ", quoteCharacter = '~', textBlock = """
            LOWER(a | 'expr' is refused by Flink's parser: Encountered "<EOF>"
            LOWER(value) | If value is a field, write it as `value`
            a != 'x' | Write <> for !=
            a <> 'No | YAML takes the rest for a comment
"a" | Put text in single quotes
            n FROM t; DROP TABLE t | is refused by Flink's parser
            LOWR(n) | No match found for function signature LOWR(<NUMERIC>). Here n is an INT
            n || ARRAY[1] | is refused by Flink
            SUM(n) | is refused by Flink
            (SELECT 1) | is refused by Flink
            INTERVAL '1' DAY | gives an INTERVAL
            CONCAT(a, UUID()) | has UUID, which is not deterministic
            CAST(`now`() AS STRING) | has now, which is not deterministic
            CAST(UNIX_TIMESTAMP( ) AS STRING) | not deterministic
            CAST(RAND(1) AS STRING) | not deterministic
            CAST(current_date AS STRING) | not deterministic
            """)
    void aWrongExpressionIsRefusedWithItsLine(String expr, String reason) {
        assertThatThrownBy(() -> Specs.pipeline(
                        "tables:\n  a.b:\n    key: [id]\n    columns:\n      id: INT\n      n: INT\n      v: {type: STRING, expr: "
                                + Json.write(expr) + "}",
                        Map.of()))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(":7: ")
                .hasMessageContaining(reason);
    }

    /** A function with no arguments has nothing to go by but the clock, chance, the session or a constant. */
    @Test
    void everyFunctionOfFlinksThatTakesNoArgumentIsRefusedOrConstant() {
        List<String> accepted = new ArrayList<>();
        for (String function :
                TableEnvironment.create(EnvironmentSettings.inBatchMode()).listFunctions()) {
            for (String call : function.matches("\\w+") ? List.of(function + "()", function) : List.<String>of()) {
                ExpressionSyntax syntax = ExpressionSyntax.of(call);
                if (syntax.problem() == null
                        && syntax.references().isEmpty()
                        && CompiledExpression.problem(
                                        new Expression(call, "", syntax.sql(), List.of()),
                                        ColumnTypes.parse("STRING"),
                                        ZoneOffset.UTC)
                                .isEmpty()) {
                    accepted.add(function.toUpperCase(Locale.ROOT));
                }
            }
        }
        assertThat(accepted).contains("PI").isSubsetOf("PI", "E", "JSON_OBJECT", "JSON_ARRAY");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " | ", quoteCharacter = '~', textBlock = """
            columns: {id: INT, n: INT}, where: n | 'where' gives an INT, where a BOOLEAN is needed
            columns: {id: INT}, where: ' ' | 'where' is empty
            columns: {id: {type: INT, expr: code + 1}} | Here code is a STRING. CAST gives a field another type
            columns: {id: INT, v: {type: STRING, expr: LOWER(a)}}, where: v <> '' | 'where' names the column v, which has an 'expr' itself
            columns: {id: INT, v: {type: STRING, from: b, expr: LOWER(a)}} | the expression lacks that name
            columns: {id: INT, v: {type: STRING, expr: LOWER(ssn)}}, exclude: [ssn] | 'expr' uses ssn, which is private, and v is not masked
            columns: {id: INT, v: {type: STRING, expr: 'people[1].SSN'}}, exclude: [ssn] | 'expr' uses people.SSN
            columns: {id: INT, v: {type: STRING, expr: "person['ssn']"}}, exclude: [ssn] | 'expr' uses person.ssn
            columns: {id: INT, v: {type: STRING, expr: person}}, exclude: [person.ssn] | 'expr' uses person.ssn
            columns: {id: INT, m: {type: STRING, from: mail}, v: {type: STRING, expr: LOWER(m)}}, mask: [m] | which is private
            columns: {id: INT, m: {type: STRING, expr: LOWER(mail)}, v: {type: STRING, expr: mail}}, mask: [m] | 'expr' uses mail
            """)
    void soIsOneThatDoesNotGoWithTheOtherSettings(String settings, String reason) {
        assertThatThrownBy(() -> Specs.pipeline("mask-key: k\ntables: {a.b: {key: [id], " + settings + "}}", Map.of()))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aPrivateFieldReachesNoColumnButAMaskedOneAndNoReject() {
        Decoding table = new Decoding(Specs.pipeline("""
                mask-key: k
                tables:
                  a.b:
                    columns:
                      id: INT
                      v: {type: STRING, expr: "JSON_VALUE(doc, '$.ssn')"}
                      mail: {type: STRING, expr: LOWER(address)}
                      digits: {type: INT, expr: CAST(phone AS INT)}
                    key: [id]
                    time: $kafka.timestamp
                    exclude: [ssn]
                    mask: [mail, digits]
                """, Map.of()).single());

        assertThat(table.shown(Specs.json("{'id': 1, 'doc': {'ssn': 'secret'}}")))
                .isEqualTo("null");
        assertThat(table.change(Specs.json("{'id': 1, 'address': 'Secret@x'}")).row())
                .isEqualTo(table.change(Specs.json("{'id': 1, 'address': 'SECRET@X'}"))
                        .row())
                .asString(UTF_8)
                .matches("(?s).*[0-9a-f]{64}");
        assertThat(table.entry(Specs.json("{'id': 1, 'address': 'secret@x', 'phone': 'secret'}")))
                .asString()
                .contains("digits has an 'expr' that fails")
                .doesNotContain("secret");
    }

    @Test
    void aFieldHasTheTypeOfItsSchema() {
        Decoding table = computing(
                "STRING",
                "CAST(born + INTERVAL '1' DAY AS STRING) || CAST(size * 2 AS STRING)",
                "format: debezium-json");
        String born = "{'field': 'born', 'type': 'int32', 'name': 'io.debezium.time.Date'}, ";

        assertThat(table.shown(event(born + "{'field': 'size', 'type': 'int64'}", "'born': 1, 'size': 4")))
                .isEqualTo("1970-01-038");
        assertThatThrownBy(() ->
                        table.entry(event(born + "{'field': 'size', 'type': 'boolean'}", "'born': 1, 'size': true")))
                .isInstanceOf(WrongExpressionException.class)
                .hasMessageContaining("Here born is a DATE, size is a BOOLEAN");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " | ", textBlock = """
            absent | "n": 1 | as before
            absent | "a": "x", "b": null | x
            absent | "a": "x" | bad: v needs all of its fields or none, and the record has some but leaves out b. Send them together.
            null-or-absent | "a": null | as before
            null-or-absent | "a": "", "b": "" | null
            """)
    void aPartialUpdateHasAllOfAnExpressionsFieldsOrNone(String partial, String fields, String expected) {
        assertThat(computing("STRING", "NULLIF(CONCAT_WS('', a, b), '')", "partial-updates: " + partial)
                        .shown("{\"id\": 1, " + fields + "}"))
                .isEqualTo(expected);
    }

    @Test
    void soHasAnEventWithPlaceholders() {
        Decoding table = computing("STRING", "a || b", "format: debezium-json", "where: a <> 'out'");
        String texts = "{'field': 'a', 'type': 'string'}, {'field': 'b', 'type': 'string'}";
        ChangeEntry neither = table.change(event(texts, "'a': '" + PLACEHOLDER + "', 'b': '" + PLACEHOLDER + "'"));

        assertThat(table.shown(neither)).isEqualTo("as before");
        assertThat(neither.mark()).isEqualTo(ChangeEntry.Mark.IF_PRESENT);
        assertThat(table.shown(event(texts, "'a': 'x', 'b': '" + PLACEHOLDER + "'")))
                .contains("bad: v needs all of its fields or none", "REPLICA IDENTITY FULL");
        assertThat(table.change(event(texts, "'a': 'out', 'b': '" + PLACEHOLDER + "'"))
                        .isGone())
                .isTrue();
        assertThat(table.shown(event("{'field': 'b', 'type': 'string'}", "'b': 'x'")))
                .startsWith("bad: 'where' needs the field a");
    }

    @Test
    void aDeleteIsNotTestedAndNeedsOnlyTheKeysExpressions() {
        Decoding table = Decoding.of(
                KEYED
                        + "columns: {id: {type: STRING, expr: LOWER(code)}, v: {type: INT, expr: CAST(a AS INT)}}, where: CAST(a AS INT) > 0, delete-when: {op: [D]}");
        byte[] key = table.change(Specs.json("{'code': 'ab', 'a': 0}")).row();

        for (JournalEntry delete : List.of(
                table.entry(Specs.json("{'code': 'AB', 'a': 'x', 'op': 'D'}")),
                table.entries("Ab".getBytes(UTF_8), null).get(0),
                table.entries(Specs.json("{'code': 'aB'}").getBytes(UTF_8), null)
                        .get(0))) {
            assertThat(delete).isInstanceOfSatisfying(ChangeEntry.class, change -> {
                assertThat(change.kind()).isEqualTo(ChangeEntry.Kind.DELETE);
                assertThat(change.row()).isEqualTo(key);
            });
        }
        assertThat(table.shown(Specs.json("{'code': 'ab', 'a': 'x'}"))).startsWith("bad: 'where' fails on this record");
        assertThat(table.entry(Specs.json("{'a': 0}"))).isInstanceOf(Decoded.Skipped.class);
    }

    /** Flink would find that 0.99 is not over 0, that true is not TRUE, and that 9 is over 10. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "a > 0",
                "TRIM(a) BETWEEN 1 AND n",
                "flag = TRUE",
                "flag IS DISTINCT FROM FALSE",
                "a IN (1, 2)",
                "n < '5.5'",
                "CAST(a > 0 AS BOOLEAN)",
                "a > b",
                "GREATEST(a, b) = '9'"
            })
    void textIsComparedOnlyWithText(String condition) {
        assertThatThrownBy(() -> computing("BOOLEAN", condition)
                        .entry("{\"id\": 1, \"a\": 0.99, \"b\": 10, \"n\": 1, \"flag\": true}"))
                .hasMessageContaining("CAST")
                .hasMessageMatching(".*(compares text with|orders fields of text).*");
    }

    @Test
    void anyThreadCanCompileAnExpression() throws Exception {
        for (int thread = 0; thread < 2; thread++) {
            String expr = "LOWER(a) || '" + thread + "'";
            FutureTask<String> shown =
                    new FutureTask<>(() -> computing("STRING", expr).shown("{\"id\": 1, \"a\": \"X\"}"));
            new Thread(shown).start();
            assertThat(shown.get()).isEqualTo("x" + thread);
        }
    }

    @Test
    void theTimeMayBeComputed() {
        Decoding table = Decoding.of(
                "key: [id], time: v, columns: {id: INT, v: {type: TIMESTAMP(0), expr: \"CAST(d || ' ' || t AS TIMESTAMP(0))\"}}");

        assertThat(table.change(Specs.json("{'id': 1, 'd': '1970-01-01', 't': '00:00:02'}"))
                        .time())
                .isEqualTo(2_000_000);
        assertThat(table.shown(Specs.json("{'id': 1, 'd': 'x', 't': 'y'}")))
                .startsWith("bad: v has an 'expr' that fails");
    }
}
