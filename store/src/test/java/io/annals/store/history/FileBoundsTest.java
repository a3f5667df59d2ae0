package io.annals.store.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.store.TestTable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.LongPredicate;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileBoundsTest {
    @Test
    void aNullEndIsOpenEvenOnceThePipelineFileHasAnotherOpenEnd(@TempDir Path folder) {
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            TableSchema stored = table.tables().tableSchema();
            TableSchema edited = new TableSchema(
                    stored.struct(),
                    stored.keyNames(),
                    stored.validity().withOpenEnd(Micros.END_OF_TIME),
                    stored.tracking());
            Schema schema = HistoryRows.schema(stored);
            int to = schema.findField("valid_to").fieldId();
            Map<Integer, ByteBuffer> endsAtTen =
                    Map.of(to, Conversions.toByteBuffer(Types.TimestampType.withZone(), 10L));
            LongPredicate mayHoldLater = nulls -> new FileBounds(
                            DataFiles.builder(PartitionSpec.unpartitioned())
                                    .withPath("a.parquet")
                                    .withFileSizeInBytes(1)
                                    .withMetrics(
                                            new Metrics(2L, null, null, Map.of(to, nulls), null, endsAtTen, endsAtTen))
                                    .build(),
                            schema,
                            edited)
                    .mayHoldEndAfter(20);

            assertThat(mayHoldLater).accepts(1).rejects(0);
        }
    }
}
