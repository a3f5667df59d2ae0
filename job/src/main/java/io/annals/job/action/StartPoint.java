package io.annals.job.action;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.connectors.kafka.Topics;
import io.annals.core.journal.Offsets;
import io.annals.core.journal.Origin;
import io.annals.job.batch.ControlEntries;
import io.annals.job.pipeline.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** Where {@code --from} makes a table start to read, and what that means for its history. */
record StartPoint(TableSpec table, Topics topics, Map<TopicPartition, Long> offsets) {
    /** {@code from} is "earliest" or a time. */
    static StartPoint of(TableSpec table, Topics topics, String from) {
        return new StartPoint(
                table, topics, from.equals("earliest") ? topics.earliest() : topics.at(table.time("--from", from)));
    }

    /** Says what will be skipped and what read again, and then records the start. The tables must have been claimed. */
    void apply(HistoryTables tables, ProgressListener listener) {
        Map<String, String> knownIds = tables.topicIds();
        Map<TopicPartition, Long> read = tables.offsets().byPartition();
        read.keySet()
                .removeIf(partition -> !Objects.equals(
                        knownIds.get(partition.topic()), topics.ids().get(partition.topic())));
        long skipped = 0;
        long again = 0;
        for (Map.Entry<TopicPartition, Long> start : offsets.entrySet()) {
            long next = read.getOrDefault(start.getKey(), topics.earliest().getOrDefault(start.getKey(), 0L));
            skipped += Math.max(0, start.getValue() - next);
            again += Math.max(0, Math.min(next, topics.end().getOrDefault(start.getKey(), next)) - start.getValue());
        }
        List<String> effects = new ArrayList<>();
        if (skipped > 0) {
            effects.add(String.format(Locale.ROOT, "Records that it skips, and that were never read: %,d.", skipped));
        }
        if (again > 0) {
            effects.add(String.format(
                    Locale.ROOT,
                    "Records that it reads again: %,d. They outrank what has been loaded for the same instants.",
                    again));
            long retracted = retractedAgain(tables, read.keySet());
            if (retracted > 0) {
                effects.add(String.format(
                        Locale.ROOT,
                        "Retracted changes that it brings back: %,d. Retract them again afterwards.",
                        retracted));
            }
        }
        listener.say(table.name() + ", --from: "
                + (effects.isEmpty() ? "it skips no record, and reads none again." : String.join(" ", effects)));
        tables.recordStart(topics.ids(), Offsets.of(offsets));
    }

    private long retractedAgain(HistoryTables tables, Set<TopicPartition> partitions) {
        JournalScan journal = tables.scanJournal();
        return ControlEntries.read(journal, tables.tableSchema()).retractedChanges(journal).stream()
                .filter(origin -> {
                    TopicPartition partition = new TopicPartition(origin.source(), origin.partition());
                    return origin.isKafka()
                            && partitions.contains(partition)
                            && origin.position() >= offsets.getOrDefault(partition, Long.MAX_VALUE);
                })
                .map(Origin::place)
                .distinct()
                .count();
    }
}
