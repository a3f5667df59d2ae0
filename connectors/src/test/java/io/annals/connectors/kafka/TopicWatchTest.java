package io.annals.connectors.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** What the readers are told, given the brokers' answers and their times. */
class TopicWatchTest {
    private static final Uuid ID = Uuid.randomUuid();
    private static final Map<String, String> ASKED = Map.of("items", ID.toString());

    private final List<SourceEvent> told = new ArrayList<>();
    private final TopicWatch watch = new TopicWatch(new KafkaSettings(Map.of()), partitions -> {}, told::add);

    TopicWatchTest() {
        watch.add(ASKED);
    }

    @Test
    void staleAnswersDoNotMakeATopicDeleted() {
        unknownAt(0);
        foundAt(5, ID);
        unknownAt(10);
        unknownAt(15);
        watch.report(Optional.empty(), 20_000);
        unknownAt(25);
        assertThat(told).noneMatch(TopicWatch.Lost.class::isInstance);
    }

    @Test
    void aTopicThatStaysUnknownIsDeleted() {
        unknownAt(0);
        unknownAt(5);
        unknownAt(10);
        assertThat(told).containsExactly(new TopicWatch.Lost("items", Topics.deleted("items")));
    }

    @Test
    void anotherIdNeedsNoSecondAnswer() {
        foundAt(0, Uuid.randomUuid());
        assertThat(told).containsExactly(new TopicWatch.Lost("items", Topics.createdAgain("items")));
    }

    private void unknownAt(long second) {
        watch.report(Optional.of(new TopicWatch.Answer(ASKED, Map.of())), second * 1000);
    }

    private void foundAt(long second, Uuid id) {
        TopicDescription topic = new TopicDescription("items", false, List.of(), Set.of(), id);
        watch.report(Optional.of(new TopicWatch.Answer(ASKED, Map.of("items", topic))), second * 1000);
    }
}
