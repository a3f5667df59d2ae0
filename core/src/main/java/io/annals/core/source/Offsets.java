package io.annals.core.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** For each topic and partition, the offset of the next record to read. It is stored as JSON. */
public record Offsets(@JsonProperty("next") Map<String, Map<Integer, Long>> next) implements Serializable {
    public static final Offsets NONE = new Offsets(Map.of());

    /** Gathers offsets, of which the highest for each partition stays. */
    public static final class Builder {
        private final Map<String, Map<Integer, Long>> next = new TreeMap<>();

        private String lastTopic = "";
        private Map<Integer, Long> ofLastTopic = new TreeMap<>();

        public void add(String topic, int partition, long offset) {
            if (!topic.equals(lastTopic)) {
                lastTopic = topic;
                ofLastTopic = next.computeIfAbsent(topic, any -> new TreeMap<>());
            }
            if (offset > ofLastTopic.getOrDefault(partition, Long.MIN_VALUE)) {
                ofLastTopic.put(partition, offset);
            }
        }

        public Offsets build() {
            return new Offsets(next);
        }
    }

    public long get(String topic, int partition, long otherwise) {
        return next.getOrDefault(topic, Map.of()).getOrDefault(partition, otherwise);
    }

    /** The sum of all offsets, which is the number of records read where topics start at 0 and have no gaps. */
    public long sum() {
        return next.values().stream()
                .flatMap(topic -> topic.values().stream())
                .mapToLong(Long::longValue)
                .sum();
    }

    /** The lowest of these offsets, in all the partitions that these or the others have. One that these lack is at 0. */
    public long lowestIn(Offsets others) {
        return max(others).next.entrySet().stream()
                .flatMapToLong(topic ->
                        topic.getValue().keySet().stream().mapToLong(partition -> get(topic.getKey(), partition, 0)))
                .min()
                .orElse(0);
    }

    /** Whether these offsets are at or past the others, in each partition that the others have. */
    public boolean reach(Offsets others) {
        return others.next.entrySet().stream()
                .allMatch(topic -> topic.getValue().entrySet().stream()
                        .allMatch(end -> get(topic.getKey(), end.getKey(), 0) >= end.getValue()));
    }

    /** The part that is about some topics. */
    public Offsets only(Collection<String> topics) {
        return new Offsets(topics.stream()
                .distinct()
                .filter(next::containsKey)
                .collect(toMap(topic -> topic, topic -> requireNonNull(next.get(topic)))));
    }

    /** For each partition, the higher of the two. */
    public Offsets max(Offsets other) {
        Builder all = new Builder();
        Stream.of(this, other)
                .forEach(each -> each.next.forEach((topic, partitions) ->
                        partitions.forEach((partition, offset) -> all.add(topic, partition, offset))));
        return all.build();
    }

    /** These offsets, and the others' for the partitions that these lack. */
    public Offsets orElse(Offsets others) {
        Offsets all = max(others);
        next.forEach((topic, partitions) -> requireNonNull(all.next.get(topic)).putAll(partitions));
        return all;
    }

    /** These offsets, with the topics that the others have replaced whole. */
    public Offsets replacing(Offsets topics) {
        Map<String, Map<Integer, Long>> all = new TreeMap<>(next);
        all.putAll(topics.next);
        return new Offsets(all);
    }
}
