package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.kafka.KafkaSettings;
import io.annals.connectors.kafka.RecordDecoder;
import io.annals.connectors.kafka.TopicSource;
import io.annals.core.journal.Erasures;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.testing.model.Shape;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderInfo;
import org.apache.flink.api.connector.source.mocks.MockSplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopicSourceTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void afterAFailoverOfTheWholeJobReadersWithEndsAreToldThatNoMoreWillCome(boolean hasEnds) throws Exception {
        Pipeline pipeline = new Project(folder).table(Shape.PLAIN.settings()).pipeline();
        TableSpec table = pipeline.single();
        try (HistoryTables tables = HistoryTables.create(pipeline.catalog(), table.definition());
                MockSplitEnumeratorContext<KafkaPartitionSplit> context = new MockSplitEnumeratorContext<>(1)) {
            tables.applyEdits();
            TopicSource source = new TopicSource(
                    new KafkaSettings(Map.of("bootstrap.servers", "127.0.0.1:1")),
                    Map.of("topic", "id"),
                    new RecordDecoder(
                            new RecordDecoder.Settings(table.options(), null, table.onBadRecord()),
                            tables.target(),
                            Erasures.of(tables.tableSchema(), List.of())),
                    new TopicSource.Span(
                            Map.of(),
                            Map.of(),
                            hasEnds ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED,
                            TopicSource.AtEnd.STAY));
            context.registerReader(new ReaderInfo(0, "here"));

            source.restoreEnumerator(context, new KafkaSourceEnumState(Set.of(), true))
                    .addReader(0);

            assertThat(context.hasNoMoreSplits(0)).isEqualTo(hasEnds);
        }
    }
}
