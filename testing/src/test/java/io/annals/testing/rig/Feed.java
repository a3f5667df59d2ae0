package io.annals.testing.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.dist.EmbeddedKafka;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A topic of random changes, and the model that has heard them. A key keeps to one partition, and so to its order. */
public final class Feed {
    private static final int PARTITIONS = 3;

    public final Shape shape;
    public final Model model;
    public final Story story;
    public final String topic;
    private final EmbeddedKafka kafka;
    private long sent;

    public Feed(Random random, Shape shape, int keys, int hours) {
        this(random, shape, keys, hours, Rig.kafka(), Rig.topic(PARTITIONS));
    }

    /** Sends to a topic that exists, and has three partitions. */
    public Feed(Random random, Shape shape, int keys, int hours, EmbeddedKafka kafka, String topic) {
        this.kafka = kafka;
        this.topic = topic;
        this.shape = shape;
        this.model = new Model(shape);
        this.story = new Story(random, shape, keys, hours);
    }

    /** The table's settings, topic included. */
    public String settings() {
        return "topic: " + topic + ", " + shape.settings();
    }

    public long sent() {
        return sent;
    }

    public void send(int count) {
        send(story.changes(count));
    }

    public void send(List<Fact> facts) {
        model.apply(new Step.Send(facts));
        kafka.send(facts.stream()
                .map(fact -> new ProducerRecord<byte[], byte[]>(
                        topic, fact.id() % PARTITIONS, null, fact.json(shape).getBytes(UTF_8)))
                .toList());
        sent += facts.size();
    }

    /** Does a step to both the table and the model. */
    public void apply(Step step, Project project) {
        if (step instanceof Step.Send send) {
            send(send.facts());
            project.catchUp();
            return;
        }
        int mark = model.loads();
        model.apply(step);
        Outcome outcome;
        if (step instanceof Step.LoadChanges load) {
            // Blank lines make the content differ from any earlier load's.
            String lines = load.facts().stream().map(fact -> fact.json(shape)).collect(joining("\n"));
            outcome = project.annals("load", project.write("changes.jsonl", lines, "\n".repeat(mark)));
        } else if (step instanceof Step.LoadExtract extract) {
            String file = project.write("extract.jsonl", String.join("\n", Step.lines(extract.rows(), mark)));
            outcome = project.annals(
                    "load", file, "--extract", Fact.instant(extract.time()).toString(), "--allow-shrink");
        } else if (step instanceof Step.LoadVersions versions) {
            outcome = project.annals(
                    "load",
                    project.write("versions.jsonl", String.join("\n", Step.lines(versions.rows(), mark))),
                    "--versions");
        } else if (step instanceof Step.RetractLoad retract) {
            outcome = project.annals("retract", "--load", "" + retract.number());
        } else {
            Step.RetractKey retract = (Step.RetractKey) step;
            outcome = project.annals(
                    "retract",
                    "--key",
                    "id=" + retract.id(),
                    "--at",
                    Fact.instant(retract.time()).toString());
        }
        outcome.succeeded();
    }

    /** Asserts that the history is the model's, and that the journal has each record exactly once. */
    public void assertKept(Project project) {
        assertThat(project.history()).as("%s", shape).isEqualTo(model.history());
        List<String> places = project.journal().stream()
                .map(JournalEntry::origin)
                .filter(origin -> origin.source().equals(topic))
                .map(Origin::place)
                .toList();
        assertThat(places).hasSize((int) sent);
        assertThat(new HashSet<>(places)).hasSize((int) sent);
    }
}
