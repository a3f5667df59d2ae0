package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Micros;
import io.annals.core.row.Struct;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.HistoryRow;
import io.annals.testing.model.Story;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Annals writes to Parquet, against Iceberg's own reader. */
class StoredValuesTest {
    private static final String COLUMNS =
            "id: INT, yes_: BOOLEAN, f: FLOAT, d: DOUBLE, small_: 'DECIMAL(9, 2)', mid: 'DECIMAL(18, 2)',"
                    + " wide: 'DECIMAL(38, 2)', fixed: BINARY(2), lists: ARRAY<ARRAY<STRING>>, maps: 'MAP<INT, ARRAY<ROW<a DOUBLE, b BYTES>>>',"
                    + " nested: 'ROW<inner_ ROW<a BIGINT>, m MAP<STRING, DATE>, t TIMESTAMP(6)>'";

    private final Random random = new Random(Story.seed("stored values"));

    @Test
    void randomRowsOfEveryShapeComeBackFromJournalAndHistory(@TempDir Path folder) throws IOException {
        Project project = new Project(folder).table("columns: {" + COLUMNS + "}, key: [id]");
        try (HistoryTables tables = HistoryTables.create(
                project.pipeline().catalog(), project.pipeline().single().definition())) {
            tables.claim();
            TableSchema tableSchema = tables.tableSchema();
            List<byte[]> rows = IntStream.range(0, 2000)
                    .mapToObj(id -> {
                        Struct row = (Struct) value(tableSchema.struct());
                        row.set(0, id);
                        return CellCodec.row(tableSchema.struct(), row);
                    })
                    .toList();

            TableCommit commits = new TableCommit(tables, 0);
            try (JournalWriter journal = new JournalWriter(tables.target());
                    HistoryWriter history = new HistoryWriter(tables.target())) {
                for (byte[] row : rows) {
                    journal.write(
                            JournalEntry.of(JournalEntry.Kind.CHANGE, new Origin(1, 0, "topic", 0, 0, 0), 0, row));
                    history.add(new HistoryRow(tableSchema.keyOf(row), 0, Micros.NONE, row));
                }
                commits.commitJournal(journal.finish());
                commits.commitHistory(history.finish(), tables.scanHistory(), Map.of());
            }

            List<byte[]> stored = new ArrayList<>();
            tables.scanHistory().readAll(each -> stored.add(each.row().row()));
            assertThat(stored).containsExactlyElementsOf(rows);
            assertThat(project.journal().stream().map(JournalEntry::row)).containsExactlyElementsOf(rows);
            assertThat(OtherEngine.tasks(tables.history())
                            .get(0)
                            .file()
                            .nanValueCounts()
                            .get(tables.history().schema().findField("d").fieldId()))
                    .isPositive();
        }
    }

    private Object valueOrNull(Type type) {
        return random.nextInt(4) == 0 ? null : value(type);
    }

    private Object value(Type type) {
        return switch (type.typeId()) {
            case BOOLEAN -> random.nextBoolean();
            case INTEGER, DATE -> random.nextInt();
            case FLOAT -> random.nextFloat();
            case DOUBLE -> random.nextInt(9) == 0 ? Double.NaN : random.nextGaussian();
            case DECIMAL -> {
                int precision = ((Types.DecimalType) type).precision();
                BigInteger digits = new BigInteger(130, random).mod(BigInteger.TEN.pow(1 + random.nextInt(precision)));
                yield new BigDecimal(random.nextBoolean() ? digits : digits.negate(), 2);
            }
            case STRING -> "é".repeat(random.nextInt(3));
            case BINARY, FIXED ->
                ByteBuffer.allocate(2).putShort((short) random.nextInt()).flip();
            case STRUCT ->
                new Struct(type.asStructType().fields().stream()
                        .map(field -> valueOrNull(field.type()))
                        .toArray());
            case LIST ->
                Stream.generate(() -> valueOrNull(type.asListType().elementType()))
                        .limit(random.nextInt(3))
                        .toList();
            case MAP -> {
                Map<Object, Object> map = new HashMap<>();
                IntStream.range(0, random.nextInt(3))
                        .forEach(i -> map.put(
                                value(type.asMapType().keyType()),
                                valueOrNull(type.asMapType().valueType())));
                yield map;
            }
            default -> random.nextLong();
        };
    }
}
