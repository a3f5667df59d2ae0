package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Json;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What can happen to a topic, and to the broker and the catalog, around a job. */
class TopicsIT {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], time: at";
    private static final String QUICK = "flink: {execution.checkpointing.interval: 100 ms}";

    @TempDir
    Path folder;

    private final String topic = Rig.topic(1);

    private static String change(int id, String tier, int day) {
        return Json.write(Map.of("id", id, "tier", tier, "at", "2024-01-0" + day));
    }

    private Project project(String... otherLines) {
        return new Project(folder).table("topic: " + topic + ", " + ITEMS, otherLines);
    }

    @Test
    void aTopicThatIsCreatedAgainUnderARunningJobStopsItAndLosesNothing() throws Exception {
        Project project = project(QUICK);
        Rig.kafka().send(topic, List.of(change(0, "old", 1), change(1, "old", 1)));
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed() == 2);
            Rig.deleteTopic(topic);
            Rig.kafka().createTopic(topic, 1);
            try (KafkaProducer<byte[], byte[]> fresh = Rig.kafka().producer(Map.of())) {
                for (int id = 2; id < 10; id++) {
                    var unused = fresh.send(
                            new ProducerRecord<>(topic, change(id, "new", 2).getBytes(UTF_8)));
                }
            }
            job.outcome().get(Rig.PATIENCE.toSeconds(), TimeUnit.SECONDS).ended(1, topic, "--from");
        }
        project.annals("run", "--until-caught-up").ended(1, "created again");
        project.catchUp("--from", "earliest").ended(0, "skips no record");
        assertThat(project.show()).hasSize(10);
    }

    @Test
    @Tag("slow")
    void aTopicThatIsDeletedUnderARunningJobIsNamed() throws Exception {
        Project project = project(QUICK);
        Rig.kafka().send(topic, List.of(change(0, "old", 1)));
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed() == 1);
            Rig.deleteTopic(topic);
            job.outcome().join().ended(1, "The topic " + topic + " has been deleted");
        }
    }

    @Test
    void aCompactedTopicGetsAWarning() throws Exception {
        Project project = project();
        assertThat(project.annals("check").succeeded().err()).isEmpty();
        Rig.kafka()
                .admin()
                .incrementalAlterConfigs(Map.of(
                        new ConfigResource(ConfigResource.Type.TOPIC, topic),
                        List.of(new AlterConfigOp(
                                new ConfigEntry("cleanup.policy", "compact,delete"), AlterConfigOp.OpType.SET))))
                .all()
                .get();
        Rig.await("the warning", () -> project.annals("check").succeeded().err().contains(topic + " is compacted"));
        project.catchUp().ended(0, topic + " is compacted", "min.compaction.lag.ms");
    }

    @Test
    void fromSaysFirstWhatItSkipsOrReadsAgainAndCountsWhatItRestates() {
        Project project = project();
        Rig.kafka().send(topic, List.of(change(1, "A", 1), change(2, "typo", 1), change(3, "typo", 1)));
        project.catchUp();
        project.annals("retract", "--key", "id=2", "--at", "2024-01-01").succeeded();
        project.annals("load", project.write("fix.jsonl", change(3, "fixed", 1)))
                .succeeded();
        assertThat(project.catchUp("--from", "earliest").err())
                .containsSubsequence("reads again: 3", "Caught up", "0 opened", "1 restated");

        Rig.kafka().send(topic, List.of(change(4, "A", 1), change(5, "A", 1)));
        project.annals("rebuild", "--from", "2200-01-01").ended(0, "never read: 2");
    }

    @Test
    @Tag("slow")
    void withTheBrokerDownTheLagIsUnknownAndAnIdleJobOutlastsTheCatalog() throws Exception {
        String hook = UUID.randomUUID().toString();
        Project project = project(
                HookedCatalog.yaml(folder, hook),
                "flink: {execution.checkpointing.interval: 100 ms, restart-strategy.type: none}");
        Rig.kafka().send(topic, List.of(change(1, "A", 1)));
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed() == 1);
            AtomicInteger turnedAway = new AtomicInteger();
            HookedCatalog.hook(hook, new HookedCatalog.Hook() {
                @Override
                public void around(HookedCatalog.Attempt attempt) {
                    throw new AssertionError("An idle job commits nothing");
                }

                @Override
                public void refreshing() {
                    turnedAway.addAndGet(Thread.currentThread().getName().startsWith("commit") ? 1 : 0);
                    throw new UncheckedIOException(new IOException("Injected"));
                }
            });
            Rig.kafka()
                    .restart(() -> job.await(
                            "the status line, and a look at the catalog",
                            () -> job.progress().contains("lag unknown (Kafka silent") && turnedAway.get() > 0));
            HookedCatalog.unhook(hook);
            Rig.kafka().send(topic, List.of(change(1, "B", 2)));
            job.await("the next commit", () -> project.committed() == 2);
        }
    }
}
