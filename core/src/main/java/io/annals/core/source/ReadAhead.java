package io.annals.core.source;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.Json;
import java.io.Serializable;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How far a journal has got beyond the offsets at which reading goes on. A job may leave a late change for a later checkpoint, while it
 * reads that key's past, and commit the records behind it. Reading then goes on from the record that was left, and passes over those
 * that the journal has. It is stored as JSON.
 *
 * @param reached the journal has all records below these offsets, but for the deferred ones
 */
public record ReadAhead(
        @JsonProperty("reached") Offsets reached,
        @JsonProperty("deferred") Set<Place> deferred) implements Serializable {
    public static final ReadAhead NONE = new ReadAhead(Offsets.NONE, Set.of());

    /** Where a record is in Kafka. */
    public record Place(
            @JsonProperty("topic") String topic,
            @JsonProperty("partition") int partition,
            @JsonProperty("offset") long offset)
            implements Serializable {

        public boolean isBelow(Offsets offsets) {
            return offset < offsets.get(topic, partition, 0);
        }
    }

    public static ReadAhead of(Offsets reached, Set<Place> deferred) {
        return deferred.isEmpty() ? NONE : new ReadAhead(reached, deferred);
    }

    /** Reads the value of a journal's property, which has no text where no record is deferred. */
    public static ReadAhead parse(@Nullable String json) {
        return json == null || json.isEmpty() ? NONE : Json.read(json, ReadAhead.class);
    }

    public String toProperty() {
        return deferred.isEmpty() ? "" : Json.write(this);
    }

    /** Whether the journal has a record, though that is not below the offsets at which reading goes on. */
    public boolean has(Place record) {
        return record.isBelow(reached) && !deferred.contains(record);
    }

    /** Some offsets, each lowered to its partition's first deferred record. */
    public Offsets resumeAt(Offsets offsets) {
        Offsets all = offsets.max(Offsets.NONE);
        deferred.forEach(place -> all.next()
                .computeIfAbsent(place.topic, any -> new TreeMap<>())
                .merge(place.partition, place.offset, Math::min));
        return all;
    }
}
