package io.annals.testing.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.dist.EmbeddedKafka;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A topic of random changes, and the model that has heard them. A key keeps to one partition, and so to its order. */
public final class Feed {
    private static final int PARTITIONS = 3;

    public final Shape shape;
    public final Model model;
    public final Story story;
    public final String topic;
    private final EmbeddedKafka kafka;
    private final Map<String, Fact> records = new LinkedHashMap<>();
    private final long[] ends = new long[PARTITIONS];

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
        return records.size();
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
        for (Fact fact : facts) {
            int partition = fact.id() % PARTITIONS;
            records.put(new Origin(0, 0, topic, partition, ends[partition]++, 0).place(), fact);
        }
    }

    /** Does a step to both the table and the model. */
    public void apply(Step step, Project project, String... options) {
        if (step instanceof Step.Send send) {
            send(send.facts());
            project.catchUp(options);
        } else {
            project.call(ArrayUtils.addAll(command(step, project), options)).succeeded();
            model.apply(step);
        }
    }

    /** The arguments that do a step, other than sending, to the table. The file that it needs is written. */
    public String[] command(Step step, Project project) {
        int mark = model.loads();
        String file = Project.FILE;
        String words;
        if (step instanceof Step.LoadChanges load) {
            // Blank lines make the content differ from any earlier load's.
            String lines = load.facts().stream().map(fact -> fact.json(shape)).collect(joining("\n"));
            words = "load " + project.write("changes.jsonl", lines, "\n".repeat(mark))
                    + (load.facts().stream().anyMatch(Fact::isBad) ? " --on-bad-record reject" : "");
        } else if (step instanceof Step.LoadOverride load) {
            words = "load --override "
                    + project.write(
                            "overrides.jsonl",
                            load.facts().stream().map(fact -> fact.json(shape)).collect(joining("\n")),
                            "\n".repeat(mark));
        } else if (step instanceof Step.RetractSpan span) {
            words = "retract --between " + Fact.instant(span.from()) + " " + Fact.instant(span.to())
                    + (span.id() == null ? "" : " --key id=" + span.id())
                    + (span.u() == null ? "" : " --where u=" + span.u())
                    + (span.column() == null ? "" : " --columns " + span.column());
        } else if (step instanceof Step.Expire expire) {
            words = "expire --yes --before " + Fact.instant(expire.hour());
        } else if (step instanceof Step.Undo undo) {
            words = "retract --undo " + undo.number();
        } else if (step instanceof Step.EraseWhere erase) {
            words = "erase --yes --where b=" + erase.b();
        } else if (step instanceof Step.EraseColumn erase) {
            words = "erase --yes --columns a --where b=" + erase.b();
        } else if (step instanceof Step.LoadExtract extract) {
            words = "load " + project.write("extract.jsonl", String.join("\n", Step.lines(extract.rows(), mark)))
                    + " --allow-shrink --extract " + Fact.instant(extract.time()) + " --on-bad-record reject"
                    + (extract.scope() == null ? "" : " --scope id=" + extract.scope());
            if (extract.ownTime()) {
                file = project.write(
                        "own-time.yaml",
                        Uncheck.get(() -> Files.readString(project.folder().resolve(Project.FILE)))
                                .replace("key: [id]", "key: [id], extract-rows: own-time"));
            }
        } else if (step instanceof Step.LoadVersions versions) {
            words = "load --versions "
                    + project.write("versions.jsonl", String.join("\n", Step.lines(versions.rows(), mark)));
        } else if (step instanceof Step.RetractLoad retract) {
            words = "retract --load " + retract.number();
        } else if (step instanceof Step.RetractKey retract) {
            words = "retract --key id=" + retract.id() + " --at " + Fact.instant(retract.time());
        } else {
            words = "erase --yes --key id=" + ((Step.Erase) step).id();
        }
        return ArrayUtils.insert(1, words.split(" ", -1), file);
    }

    /** The records that have been sent, by their places. */
    public Map<String, Fact> records() {
        return records;
    }

    /** Asserts that the history is the model's, and that the journal has each record exactly once. */
    public void assertKept(Project project) {
        assertThat(project.history()).as("%s", shape).isEqualTo(model.history());
        assertJournaledOnce(project);
    }

    public void assertJournaledOnce(Project project) {
        List<String> places = project.journal().stream()
                .filter(entry -> !(entry instanceof Decoded decoded && decoded.isNote()))
                .map(JournalEntry::origin)
                .filter(origin -> origin.source().equals(topic))
                .map(Origin::place)
                .toList();
        assertThat(places.size()).as("records in the journal").isEqualTo(records.size());
        assertThat(new HashSet<>(places).equals(records.keySet()))
                .as("they are those that were sent")
                .isTrue();
    }
}
