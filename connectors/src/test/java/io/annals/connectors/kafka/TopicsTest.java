package io.annals.connectors.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.annals.core.problem.UserException;
import io.annals.core.source.Offsets;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whether stored offsets still mean what they meant. Partition 0 runs from 5 to 20, and partition 1 from a given offset to 9. */
class TopicsTest {
    private static final Map<String, String> IDS = Map.of("items", "first");

    @Test
    void aTopicThatWasNeverReadStartsWhereItsLogsDo() {
        assertThat(topics(3).resumeAt(Offsets.NONE)).isEqualTo(new Offsets(Map.of("items", Map.of(0, 5L, 1, 3L))));
    }

    @Test
    void anAddedPartitionStartsAtZeroSoThatRecordsWhichHaveLeftItAreMissed() {
        assertThat(topics(0).resumeAt(readUpTo(7))).isEqualTo(new Offsets(Map.of("items", Map.of(0, 7L, 1, 0L))));

        assertThatThrownBy(() -> topics(3).checkResumable(IDS, readUpTo(7)))
                .hasMessageStartingWith("Partition 1 of items should go on at offset 0, but its log runs from 3 to 9");
    }

    @ParameterizedTest
    @CsvSource({"4, false", "5, true", "20, true", "21, false"})
    void anOffsetMustLieInItsLogOrAtItsEnd(long offset, boolean resumable) {
        Throwable refusal = catchThrowable(() -> topics(0).checkResumable(IDS, readUpTo(offset)));

        assertThat(refusal instanceof UserException).isEqualTo(!resumable);
    }

    @Test
    void aTopicWithAnotherIdIsRefusedThoughTheOffsetsFit() {
        assertThatThrownBy(() -> topics(0).checkResumable(Map.of("items", "earlier"), readUpTo(7)))
                .hasMessageContaining("deleted and created again");
    }

    private static Offsets readUpTo(long offset) {
        return new Offsets(Map.of("items", Map.of(0, offset)));
    }

    private static Topics topics(long startOfSecond) {
        TopicPartition first = new TopicPartition("items", 0);
        TopicPartition second = new TopicPartition("items", 1);
        return new Topics(
                new KafkaSettings(Map.of()),
                IDS,
                Map.of(first, 5L, second, startOfSecond),
                Map.of(first, 20L, second, 9L));
    }
}
