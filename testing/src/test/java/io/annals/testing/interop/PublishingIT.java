package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.FlinkHome;
import io.annals.testing.rig.Manual;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The manual's script that publishes a history to Kafka, as a second job on a real cluster. */
@Tag("interop")
class PublishingIT {
    private final Map<String, String> published = new HashMap<>();

    @TempDir
    Path folder;

    @Test
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void aSecondJobFollowsAHistoryThroughASavepointAndARescale() throws Exception {
        Feed feed = new Feed(new Random(Story.seed("publishing")), Shape.PLAIN, 30, 40);
        Project project = new Project(folder)
                .table(
                        feed.settings(),
                        "catalog: {type: hadoop, warehouse: 'file://" + folder.resolve("warehouse") + "'}");
        String pipeline = folder.resolve(Project.FILE).toString();
        String topic = Rig.topic(1);
        String script = folder.resolve(project.write(
                        "publish.sql",
                        Manual.block("source", "sql", "upsert-kafka")
                                .replace("shop.customers", "shop.items")
                                .replace("customer-versions", topic)
                                .replace("localhost:9092", Rig.kafka().address())))
                .toString();
        try (Servers servers = new Servers("publishing");
                KafkaConsumer<String, String> consumer = new KafkaConsumer<>(
                        Map.of("bootstrap.servers", Rig.kafka().address(), "auto.offset.reset", "earliest"),
                        new StringDeserializer(),
                        new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(topic, 0)));
            FlinkHome flink = new FlinkHome(servers, folder, Map.of());
            flink.settings().put("taskmanager.numberOfTaskSlots", "3");
            flink.start("jobmanager");
            flink.start("taskmanager");
            feed.send(200);
            flink.awaitSlots(3);
            flink.run(List.of("-d", "-p", "1"), "run", pipeline).succeeded();
            Rig.await("the first commit", () -> project.committed() == feed.sent());

            flink.run(List.of("-d", "-p", "1"), "sql", pipeline, "-f", script).succeeded();
            awaitPublished(consumer, feed);
            feed.send(100);
            awaitPublished(consumer, feed);
            String savepoint = flink.stop("published");

            feed.send(100);
            Rig.await("the commit", () -> project.committed() == feed.sent());
            feed.apply(
                    new Step.Erase(Integer.parseInt(feed.model.history().get(0).split(" ", -1)[0])), project);
            flink.run(List.of("-d", "-p", "2", "-s", savepoint), "sql", pipeline, "-f", script)
                    .succeeded();
            awaitPublished(consumer, feed);
            feed.send(100);
            awaitPublished(consumer, feed);
        }
    }

    /** Each message must change something, so none may come twice. */
    private void awaitPublished(KafkaConsumer<String, String> consumer, Feed feed) {
        Rig.await("the topic to add up to the history", () -> {
            consumer.poll(Duration.ofMillis(100))
                    .forEach(message -> assertThat(
                                    message.value() == null
                                            ? published.remove(message.key())
                                            : published.put(message.key(), message.value()))
                            .isNotEqualTo(message.value()));
            return published.values().stream()
                    .map(json -> Model.row(Json.read(json.replaceAll("(?<=\\d) (?=\\d\\d:)", "T"), JsonNode.class)))
                    .sorted()
                    .toList()
                    .equals(feed.model.history());
        });
    }
}
