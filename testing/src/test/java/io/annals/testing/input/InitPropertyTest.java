package io.annals.testing.input;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.SourceFiles;
import io.annals.connectors.formats.LoadKind;
import io.annals.core.Json;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableSpec;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Specs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.Group;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.simple.NanoTime;
import org.apache.iceberg.shaded.org.apache.parquet.io.api.Binary;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever {@code init} drafts loads its sample. */
class InitPropertyTest {
    private static final List<String> NAMES = List.of(
            "name",
            "Name",
            "_deleted",
            "_file",
            "valid_from",
            "history_to",
            "updated_at",
            "a.b",
            " spaced ",
            "a, b",
            "$x",
            "true",
            "é",
            "key",
            "__deleted");
    private static final List<List<String>> JSON_VALUES = List.of(
            List.of("1", "-7", "12345678901234567890123", "1.5"),
            List.of("1e999", "2"),
            List.of("true", "\"false\""),
            List.of("\"2024-01-01\"", "\"2024-02-30\""),
            List.of("\"2024-01-01T00:00:00.1234567Z\"", "\"2024-01-01T00:00:00Z\"", "\"9999-12-31T00:00:00Z\""),
            List.of("\"2024-01-01 10:00:00\"", "\"2024-01-01 10:00:00.123456789\""),
            List.of("\"3f2b8c1e-5a47-4d09-9b61-0c7e2f4a8d35\"", "\"\""),
            List.of("{\"a\": 1}", "{\"A\": \"x\"}", "{}", "{\"a\": {\"b\": []}}"),
            List.of("[1]", "[]", "[\"x\", null]", "[[1]]", "3"));

    private record ParquetColumn(String declaration, BiConsumer<Group, String> fill) {}

    private static final List<ParquetColumn> PARQUET_COLUMNS = List.of(
            new ParquetColumn("optional int64 NAME (INTEGER(64,false));", (row, name) -> row.add(name, -1L)),
            new ParquetColumn("optional int32 NAME (INTEGER(32,false));", (row, name) -> row.add(name, -1)),
            new ParquetColumn(
                    "repeated int32 NAME;", (row, name) -> row.append(name, 1).append(name, 2)),
            new ParquetColumn(
                    "repeated group NAME {optional binary s;}",
                    (row, name) -> row.addGroup(name).add("s", "x")),
            new ParquetColumn(
                    "optional group NAME (LIST) {repeated int32 array;}",
                    (row, name) -> row.addGroup(name).add("array", 1)),
            new ParquetColumn(
                    "optional group NAME (LIST) {repeated group list {optional double element;}}",
                    (row, name) -> row.addGroup(name).addGroup("list")),
            new ParquetColumn(
                    "optional group NAME (MAP) {repeated group key_value {required binary key (STRING); optional int32 value;}}",
                    (row, name) -> row.addGroup(name)
                            .addGroup("key_value")
                            .append("key", "k")
                            .append("value", 1)),
            new ParquetColumn(
                    "optional fixed_len_byte_array(16) NAME (UUID);", (row, name) -> row.add(name, bytes(16))),
            new ParquetColumn(
                    "optional fixed_len_byte_array(12) NAME (INTERVAL);", (row, name) -> row.add(name, bytes(12))),
            new ParquetColumn(
                    "optional fixed_len_byte_array(2) NAME (FLOAT16);", (row, name) -> row.add(name, bytes(2))),
            new ParquetColumn(
                    "optional fixed_len_byte_array(20) NAME (DECIMAL(45,2));", (row, name) -> row.add(name, bytes(20))),
            new ParquetColumn("optional binary NAME;", (row, name) -> row.add(name, "Århus")),
            new ParquetColumn("optional binary NAME;", (row, name) -> row.add(name, bytes(3))),
            new ParquetColumn("optional binary NAME (STRING);", (row, name) -> row.add(name, bytes(3))),
            new ParquetColumn(
                    "optional int64 NAME (TIMESTAMP(NANOS,true));",
                    (row, name) -> row.add(name, 1_704_067_200_123_456_700L)),
            new ParquetColumn(
                    "optional int64 NAME (TIMESTAMP(MILLIS,false));", (row, name) -> row.add(name, 1_704_067_200_123L)),
            new ParquetColumn("optional int64 NAME (TIME(NANOS,false));", (row, name) -> row.add(name, 100L)),
            new ParquetColumn("optional int96 NAME;", (row, name) -> row.add(name, new NanoTime(2_460_311, 100))));

    @TempDir
    Path folder;

    private final Random random = new Random(Story.seed("init"));

    private static Binary bytes(int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) 0xFE);
        return Binary.fromConstantByteArray(bytes);
    }

    private <T> T any(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private List<String> someOf(List<String> names) {
        List<String> some = new ArrayList<>(names);
        Collections.shuffle(some, random);
        return some.subList(0, 1 + random.nextInt(4));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void fromText(boolean json) throws IOException {
        for (int round = 0; round < 200; round++) {
            Map<String, List<String>> columns = new LinkedHashMap<>();
            someOf(NAMES).forEach(name -> columns.put(name, any(JSON_VALUES)));
            UnaryOperator<String> cell =
                    text -> '"' + text.replaceAll("^\"|\"$", "").replace("\"", "\"\"") + '"';
            List<String> lines = new ArrayList<>();
            if (!json) {
                lines.add(columns.keySet().stream().map(cell).collect(joining(",", "", ",n")));
            }
            for (int row = 0; row < 3; row++) {
                StringBuilder line = new StringBuilder();
                columns.forEach((name, values) -> {
                    boolean isNull = random.nextInt(8) == 0;
                    line.append(
                                    json
                                            ? Json.write(name) + ": " + (isNull ? "null" : any(values))
                                            : isNull ? "" : cell.apply(any(values)))
                            .append(',');
                });
                lines.add(json ? "{" + line + "\"n\": " + row + "}" : line.toString() + row);
            }
            assertLoads(Files.write(folder.resolve(json ? "a.jsonl" : "a.csv"), lines), lines.toString());
        }
    }

    @Test
    void fromParquet() throws IOException {
        for (int round = 0; round < 100; round++) {
            Map<String, ParquetColumn> columns = new LinkedHashMap<>();
            someOf(List.of("id", "_deleted", "updated_at", "Name", "name"))
                    .forEach(name -> columns.put(name, any(PARQUET_COLUMNS)));
            String schema = columns.entrySet().stream()
                    .map(column -> column.getValue().declaration.replace("NAME", column.getKey()))
                    .collect(joining(" ", "", " required int32 n;"));
            List<Consumer<Group>> rows = IntStream.range(0, 3)
                    .<Consumer<Group>>mapToObj(number -> row -> {
                        row.add("n", number);
                        columns.forEach((name, column) -> {
                            if (random.nextInt(8) > 0) {
                                column.fill.accept(row, name);
                            }
                        });
                    })
                    .toList();
            assertThat(assertLoads(ParquetFiles.write(folder.resolve(round + ".parquet"), schema, rows), schema))
                    .doesNotContain("Left out");
        }
    }

    /** Decodes the sample as changes if the draft names a time, and as an extract if not. Returns the draft. */
    private String assertLoads(Path sample, String content) {
        String yaml =
                new Project(folder).call("init", sample.toString()).succeeded().out();
        TableSpec table = Specs.pipeline(yaml, Map.of()).single();
        TableSchema tableSchema = table.definition().initialSchema();
        boolean extract = table.options().time() == null;
        List<JournalEntry> entries = new ArrayList<>();
        new FileDecoder(
                        table.options(),
                        tableSchema,
                        SourceFiles.list(sample.toString(), sample.toString()).get(0),
                        extract ? new LoadKind.Extract(0) : new LoadKind.Changes(),
                        new Origin(1, 1, "sample", 0, 0, 0),
                        entries::add)
                .read();
        assertThat(entries).as("%s of %s", yaml, content).noneMatch(Decoded.Reject.class::isInstance);
        if (extract) {
            assertThat(entries)
                    .as("%s of %s", yaml, content)
                    .extracting(entry -> tableSchema.keyOf(entry.row()))
                    .doesNotHaveDuplicates();
        }
        return yaml;
    }
}
