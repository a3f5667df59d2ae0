package io.annals.job.action;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.kafka.KafkaSettings;
import io.annals.connectors.kafka.Topics;
import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.job.output.Console;
import io.annals.job.pipeline.Yaml;
import io.annals.store.TestTable;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code --from} says before it moves a table's offsets. The table has been read up to offset 10. */
class StartPointTest {
    private static final TopicPartition PARTITION = new TopicPartition("items", 0);

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            same  | 10 | it skips no record, and reads none again.
            same  |  4 | Records that it reads again: 6.
            same  | 25 | Records that it skips, and that were never read: 15.
            other |  4 | Records that it skips, and that were never read: 4.
            """)
    void itCountsWhatIsSkippedOrReadAgainAndRecordsTheStart(String topicId, long start, String expected) {
        Topics topics = new Topics(
                new KafkaSettings(Map.of()),
                Map.of("items", topicId),
                Map.of(PARTITION, start),
                Map.of(PARTITION, 30L));
        StringWriter said = new StringWriter();
        Console console = new Console(new PrintWriter(said), new PrintWriter(said), false, () -> false);

        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            table.writer.recordTopics(
                    table.tables(),
                    Map.of("items", "same"),
                    new Offsets(Map.of("items", Map.of(0, 10L))),
                    ReadAhead.NONE);
            StartPoint.of(Yaml.table("columns: {id: INT}, key: [id]"), topics, "earliest")
                    .apply(table.writer, console);

            assertThat(said.toString()).startsWith("shop.items, --from: " + expected);
            assertThat(table.tables().offsets().sum()).isEqualTo(start);
            assertThat(table.tables().topicIds()).containsEntry("items", topicId);
        }
    }
}
