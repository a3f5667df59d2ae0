package io.annals.core.row;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a journal remembers of its private fields, which leave no other trace if they are excluded. It has names, and no
 * values.
 *
 * @param since for each name in {@code exclude} and {@code mask}, the journal's highest field id when the name came into
 *     force. A column with that id or a lower one may hold plain values of a field of that name.
 * @param maskKey the id of the key that masks are made with, or empty
 * @param sightings by a field's path. Each name in the settings also has one of its own, once it has covered any field.
 */
public record PrivateFields(
        @JsonProperty("since") Map<String, Integer> since,
        @JsonProperty("maskKey") String maskKey,
        @JsonProperty("sightings") Map<String, Sighting> sightings)
        implements Serializable {
    public static final PrivateFields NONE = new PrivateFields(Map.of(), "", Map.of());

    /** A table has more private fields than this only if its fields' names are themselves data, such as ids. */
    private static final int MAX_SIGHTINGS = 1000;

    /** For a table whose records were stored with nothing remembered, and may have had any of these fields. */
    public static PrivateFields presuming(List<String> names) {
        Map<String, Sighting> sightings = new TreeMap<>();
        names.forEach(name -> sightings.put(Names.fold(name), Sighting.PRESUMED));
        return new PrivateFields(Map.of(), "", sightings);
    }

    public boolean hasRoomFor(String path) {
        return sightings.size() < MAX_SIGHTINGS || sightings.containsKey(path);
    }

    public PrivateFields with(String path, Sighting sighting) {
        if (!hasRoomFor(path)) {
            return this;
        }
        Map<String, Sighting> all = new TreeMap<>(sightings);
        all.merge(path, sighting, Sighting::and);
        return new PrivateFields(since, maskKey, all);
    }

    public Sighting of(String path) {
        return sightings.getOrDefault(path, Sighting.NONE);
    }

    /** Whether a column, or a field inside one, is older than a name in the settings. */
    public boolean predates(int fieldId, String name) {
        return fieldId <= since.getOrDefault(Names.fold(name), -1);
    }
}
