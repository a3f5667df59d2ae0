package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.Json;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** For each topic and partition, the offset of the next record to read. */
public record Offsets(@JsonProperty("next") Map<String, Map<Integer, Long>> next) implements Serializable {
    public static final Offsets NONE = new Offsets(Map.of());

    public static Offsets parse(@Nullable String json) {
        return json == null ? NONE : Json.read(json, Offsets.class);
    }

    public static Offsets of(Map<TopicPartition, Long> offsets) {
        Map<String, Map<Integer, Long>> next = new TreeMap<>();
        offsets.forEach((partition, offset) -> next.computeIfAbsent(partition.topic(), topic -> new TreeMap<>())
                .put(partition.partition(), offset));
        return new Offsets(next);
    }

    public Map<TopicPartition, Long> byPartition() {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        next.forEach((topic, partitions) ->
                partitions.forEach((partition, offset) -> offsets.put(new TopicPartition(topic, partition), offset)));
        return offsets;
    }

    /** Their sum, which is the number of records read where topics start at 0 and have no gaps. */
    public long sum() {
        return byPartition().values().stream().mapToLong(Long::longValue).sum();
    }

    /** These offsets, with those of the partitions that the others have replaced. */
    public Offsets then(Offsets later) {
        Map<TopicPartition, Long> all = byPartition();
        all.putAll(later.byPartition());
        return of(all);
    }

    /** These offsets, with the topics that the others have replaced whole. */
    public Offsets replacing(Offsets topics) {
        Map<String, Map<Integer, Long>> all = new TreeMap<>(next);
        all.putAll(topics.next);
        return new Offsets(all);
    }

    public String json() {
        return Json.write(this);
    }
}
