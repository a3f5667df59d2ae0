package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.json.JsonScanner;
import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.testing.model.Story;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The quick ways through JSON must give what Jackson and the converters give. */
class JsonScannerTest {
    private static final List<String> NAMES =
            List.of("a", "ab", "b", "\\u0063", "größe", "", "a long name with \\\" in it");
    private static final List<String> SCALARS =
            List.of(("0 -0 7 -12 123456789012345678 -123456789012345678 1234567890123456789"
                            + " 99999999999999999999 0.5 -0.50 1e3 1.5E-3 2e+2 true false null")
                    .split(" "));
    private static final List<String> PIECES = List.of(
            "x",
            "plain text of some length",
            "\\n",
            "\\\"",
            "\\\\",
            "\\/",
            "\\u00e9",
            "\\ud83d",
            "é",
            "€",
            "😀",
            "{",
            "\u007f");

    /** More than the scanner takes, so a record with it is left to Jackson. */
    private static final String TOO_DEEP = ", \"deep\": " + "[".repeat(30) + "]".repeat(30);

    private final Random random = new Random(Story.seed("scanner"));

    @Test
    void itReadsEveryValidObjectAsJacksonDoes() {
        for (int input = 0; input < 1000; input++) {
            JsonScanner scanner = new JsonScanner();
            for (int record = 0; record < 10; record++) {
                byte[] json = object(0).getBytes(UTF_8);
                Map<?, ?> expected = (Map<?, ?>) JsonValues.parse(json);
                Map<?, ?> read = scanner.read(json, 0, json.length);

                assertThat(read).as(new String(json, UTF_8)).isEqualTo(expected);
                assertThat(List.copyOf(read.keySet())).isEqualTo(List.copyOf(expected.keySet()));
            }
        }
    }

    @Test
    void itReadsNoDamagedObjectOtherwiseThanJackson() {
        byte[] damage = "\"\\{}[],:0-.eEu \t\n\u0001\u0000tfn€".getBytes(UTF_8);
        JsonScanner scanner = new JsonScanner();
        for (int record = 0; record < 100_000; record++) {
            byte[] json = object(1).getBytes(UTF_8);
            json[random.nextInt(json.length)] = damage[random.nextInt(damage.length)];
            int length = random.nextInt(5) == 0 ? random.nextInt(json.length) : json.length;

            Map<?, ?> read = scanner.read(json, 0, length);

            if (read != null) {
                assertThat(JsonValues.parse(Arrays.copyOf(json, length)))
                        .as(new String(json, UTF_8))
                        .isEqualTo(read);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"STRING", "DATE", "'DECIMAL(4, 2)'", "'DECIMAL(2, 2)'", "'DECIMAL(30, 10)'", "DOUBLE", "INT"})
    void aCellFromTheBytesIsThatFromTheConverter(String type) {
        Decoding table = Decoding.of("columns: {id: INT, v: " + type + "}, key: [id], time: at");
        Stream<String> numbers = Stream.generate(() -> (random.nextBoolean() ? "-" : "")
                        + random.nextLong((long) Math.pow(10, random.nextInt(11))) + "."
                        + digits(1 + random.nextInt(random.nextBoolean() ? 3 : 11)))
                .limit(300);
        Stream<String> dates = Stream.generate(() -> "\"" + digits(4) + "-" + random.nextInt(2) + digits(1) + "-"
                        + random.nextInt(4) + digits(1) + "\"")
                .limit(200);
        Stream<String> others = Stream.concat(
                SCALARS.stream(),
                Stream.of("2024-02-29", "2023-02-29", "2024-0x-01", "12.5", "").map(text -> '"' + text + '"'));

        Stream.of(numbers, dates, others).flatMap(some -> some).forEach(value -> {
            String start = "{\"id\": 1, \"at\": \"2024-01-01\", \"v\": " + value;
            assertThat(table.shown(start + "}")).as(value).isEqualTo(table.shown(start + TOO_DEEP + "}"));
        });
    }

    @Test
    void aSchemaThatHasBeenSeenMeansWhatItMeantTheFirstTime() {
        MessageParser parser = new MessageParser(Payloads.JSON);
        List<String> ends = List.of(
                "{'v':'AQA='}}", "{'v':null} } ", "null}", "{'v':'AQA='},'more':1}", "{'v':'AQA='}", "{'v':'?'}}}");

        for (int record = 0; record < 500; record++) {
            String json = "{'schema':{'type':'struct','fields':[{'field':'v','type':'bytes',"
                    + "'name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'" + random.nextInt(10)
                    + "'}}]},'payload': " + ends.get(random.nextInt(ends.size()));
            Message message = new Message(null, json.replace('\'', '"').getBytes(UTF_8), 0);

            assertThat(outcome(parser, message)).isEqualTo(outcome(new MessageParser(Payloads.JSON), message));
        }
    }

    private static Object outcome(MessageParser parser, Message message) {
        try {
            MessageParser.Parsed record = parser.parse(message);
            return Arrays.asList(record.value(), record.schema());
        } catch (BadRecordException e) {
            return e.reason();
        }
    }

    private String object(int depth) {
        List<String> names = new ArrayList<>(NAMES);
        if (random.nextInt(4) == 0) {
            Collections.shuffle(names, random);
        }
        return names.stream()
                .limit(random.nextInt(5))
                .map(name -> space() + '"' + name + '"' + space() + ":" + value(depth + 1))
                .collect(joining(",", space() + "{", space() + "}" + space()));
    }

    private String value(int depth) {
        return space()
                + switch (random.nextInt(depth < 3 ? 6 : 4)) {
                    case 0, 1 -> SCALARS.get(random.nextInt(SCALARS.size()));
                    case 2, 3 ->
                        Stream.generate(() -> PIECES.get(random.nextInt(PIECES.size())))
                                .limit(random.nextInt(4))
                                .collect(joining("", "\"", "\""));
                    case 4 -> object(depth);
                    default ->
                        Stream.generate(() -> value(depth + 1))
                                .limit(random.nextInt(3))
                                .collect(joining(",", "[", space() + "]"));
                };
    }

    private String digits(int count) {
        return random.ints(count, 0, 10).mapToObj(Integer::toString).collect(joining());
    }

    private String space() {
        return random.nextInt(6) == 0 ? " \t\r\n".substring(random.nextInt(4)) : "";
    }
}
