package io.annals.connectors.kafka;

import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Tells a deleted topic from one that a broker has not heard of yet. Each broker answers from its own copy of the cluster's
 * metadata, so one of them may call a new topic unknown while the others already serve it.
 */
final class MissingTopics {
    /** By default, Kafka fences a broker that has been out of touch with its controller for this long. */
    static final Duration DOUBT = Duration.ofSeconds(9);

    private final Map<String, Long> unknownSince = new HashMap<>();

    /** Takes the topics that one answer calls unknown, and returns those that every answer has called so for {@link #DOUBT}. */
    Set<String> deleted(Set<String> unknown, long nowMillis) {
        unknownSince.keySet().retainAll(unknown);
        return unknown.stream()
                .filter(topic -> nowMillis - unknownSince.computeIfAbsent(topic, any -> nowMillis) >= DOUBT.toMillis())
                .collect(toSet());
    }
}
