package io.annals.store.data;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Struct;
import io.annals.core.row.TableSchema;
import io.annals.store.StoreSnapshot;
import io.annals.store.TestTable;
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
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.io.LocalInputFile;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Annals' reader and writer of Parquet, against each other and against Iceberg's own. */
class StoredValuesTest {
    private static final String COLUMNS =
            "id INT, `an odd-name` STRING, yes_ BOOLEAN, f FLOAT, d DOUBLE, small_ DECIMAL(9, 2), mid DECIMAL(18, 2),"
                    + " wide DECIMAL(38, 2), fixed BINARY(2), lists ARRAY<ARRAY<STRING>>, maps MAP<INT, ARRAY<ROW<a DOUBLE, b BYTES>>>,"
                    + " nested ROW<inner_ ROW<a BIGINT>, m MAP<STRING, DATE>, t TIMESTAMP(6)>";

    private final Random random = TestTable.random("stored values");

    /** Small sizes make many pages and row groups, and dictionaries that are given up halfway. Pages of the second version have other encodings. */
    @ParameterizedTest
    @CsvSource({"zstd, 1000000, v1", "snappy, 150, v1", "uncompressed, 25, v1", "zstd, 1000000, v2", "snappy, 25, v2"})
    void randomRowsOfEveryShapeComeBackFromJournalAndHistory(
            String codec, int size, String theirPages, @TempDir Path folder) throws IOException {
        Map<String, String> properties = Map.of(
                "write.parquet.compression-codec", codec,
                "write.parquet.page-version", theirPages,
                "write.parquet.page-row-limit", "" + size,
                "write.parquet.page-size-bytes", "" + 3 * size,
                "write.parquet.dict-size-bytes", "" + 10 * size,
                "write.parquet.row-group-size-bytes", "" + 300 * size);
        try (TestTable table = new TestTable(folder, COLUMNS, properties)) {
            StoreSnapshot tables = table.tables();
            TableSchema tableSchema = tables.tableSchema();
            List<byte[]> rows = IntStream.range(0, 2000)
                    .mapToObj(id -> {
                        Struct row = (Struct) value(tableSchema.struct());
                        row.set(0, id);
                        return CellCodec.row(tableSchema.struct(), row);
                    })
                    .toList();

            table.commit(table.next(table.write(rows, List.of())));

            List<byte[]> journaled = new ArrayList<>();
            table.tables().scanJournal().readAll((key, entry) -> journaled.add(entry.row()));
            assertThat(journaled).containsExactlyElementsOf(rows);
            assertThat(table.history()).containsExactlyElementsOf(rows);

            FileScanTask file = DataFileReader.plan(table.historyTable()).get(0);
            Schema schema = table.historyTable().schema();
            assertThat(file.file().nanValueCounts().get(schema.findField("d").fieldId()))
                    .isPositive();
            try (CloseableIterable<Record> records =
                    IcebergGenerics.read(table.historyTable()).build()) {
                DataWriter<Record> theirs = new GenericFileWriterFactory.Builder(table.historyTable())
                        .build()
                        .newDataWriter(
                                OutputFileFactory.builderFor(table.historyTable(), 1, 1)
                                        .build()
                                        .newOutputFile(),
                                table.historyTable().spec(),
                                null);
                try (theirs) {
                    theirs.write(records);
                }

                assertThat(List.of(
                                file.file().lowerBounds(),
                                file.file().upperBounds(),
                                file.file().nanValueCounts(),
                                file.file().nullValueCounts(),
                                file.file().valueCounts()))
                        .isEqualTo(List.of(
                                theirs.toDataFile().lowerBounds(),
                                theirs.toDataFile().upperBounds(),
                                theirs.toDataFile().nanValueCounts(),
                                theirs.toDataFile().nullValueCounts(),
                                theirs.toDataFile().valueCounts()));
                table.historyTable()
                        .newRewrite()
                        .deleteFile(file.file())
                        .addFile(theirs.toDataFile())
                        .commit();
            }
            assertThat(table.history())
                    .as("through Iceberg's own reader and writer")
                    .containsExactlyElementsOf(rows);
        }
    }

    @Test
    void aBloomFilterHasEveryValueAndRulesOthersOut(@TempDir Path folder) throws IOException {
        try (TestTable table = new TestTable(
                folder,
                "id BIGINT, v INT",
                Map.of(
                        "write.parquet.bloom-filter-enabled.column.id",
                        "true",
                        "write.parquet.compression-codec",
                        "gzip"))) {
            table.commit(table.next(table.write(
                    TestTable.rows(IntStream.range(0, 500).map(id -> 2 * id), 0), List.of())));
            Path file = Path.of(
                    DataFileReader.plan(table.historyTable()).get(0).file().location());

            try (ParquetFileReader parquet = ParquetFileReader.open(new LocalInputFile(file))) {
                BloomFilter filter = parquet.readBloomFilter(
                        parquet.getRowGroups().get(0).getColumns().get(0));
                assertThat(LongStream.range(0, 1000).filter(id -> filter.findHash(filter.hash(id))))
                        .hasSize(500)
                        .allMatch(id -> id % 2 == 0);
            }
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
            case STRING -> "é".repeat(random.nextInt(12)) + (random.nextInt(4) == 0 ? random.nextInt(99) : "");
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
