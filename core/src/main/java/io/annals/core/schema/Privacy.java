package io.annals.core.schema;

import io.annals.core.row.Names;
import io.annals.core.row.PrivateFields;
import io.annals.core.row.Sighting;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jspecify.annotations.Nullable;

/**
 * The fields whose values must never be stored. A name also covers all that is inside its field. One with no dot covers
 * a field of that name at any depth, such as {@code contact.ssn}, unless a declared column gives that whole path.
 *
 * @param key what masks are made with; empty if the pipeline file has no key
 * @param declared the fields and paths that declared columns are read from
 */
public record Privacy(List<String> exclude, List<String> mask, String key, List<String> declared)
        implements Serializable {
    public static final Privacy NONE = new Privacy(List.of(), List.of(), "", List.of());

    private static final int KEY_ID_LENGTH = 12;

    public boolean isEmpty() {
        return exclude.isEmpty() && mask.isEmpty();
    }

    public Stream<String> fields() {
        return Stream.concat(exclude.stream(), mask.stream());
    }

    /** Whether a field, given by its name or its dotted path, is excluded or masked. */
    public boolean isPrivate(String path) {
        return namesOf(path).findAny().isPresent();
    }

    /** The names that cover a field. */
    public Stream<String> namesOf(String path) {
        return fields().filter(name -> covers(name, path));
    }

    /** The names that have no dot. */
    public Stream<String> atAnyDepth() {
        return fields().filter(name -> !name.contains("."));
    }

    /** Whether a name gives the path of a field from the top of a record, or that of a field around it. */
    public boolean hasPathTo(String path) {
        return fields().anyMatch(name -> Names.isWithin(path, name));
    }

    public boolean excludes(String path) {
        return exclude.stream().anyMatch(name -> covers(name, path));
    }

    /** The id of the key that a field is masked with, or null if it is not masked. */
    public @Nullable String maskKeyOf(String path) {
        return mask.stream().anyMatch(name -> covers(name, path)) ? keyId() : null;
    }

    /** What a journal remembers, under these settings. A name that is new to it holds from the given field id on. */
    public PrivateFields applyTo(PrivateFields known, int highestFieldId) {
        Map<String, Integer> since = new TreeMap<>();
        fields().map(Names::fold).forEach(name -> since.put(name, known.since().getOrDefault(name, highestFieldId)));
        Map<String, Sighting> sightings = new TreeMap<>(known.sightings());
        sightings.keySet().removeIf(path -> !isPrivate(path));
        return new PrivateFields(since, mask.isEmpty() ? "" : keyId(), sightings);
    }

    /** An id that tells mask keys apart without revealing them. */
    public String keyId() {
        return masker().apply("the id of an Annals mask key").substring(0, KEY_ID_LENGTH);
    }

    /** Turns text into its HMAC-SHA-256, in hex. Not safe for two threads at once. */
    public UnaryOperator<String> masker() {
        HmacUtils hmac = new HmacUtils(HmacAlgorithms.HMAC_SHA_256, key);
        return hmac::hmacHex;
    }

    private boolean covers(String name, String path) {
        return Names.isWithin(path, name)
                || (path.contains(".")
                        && hasStep(path, name)
                        && declared.stream().noneMatch(from -> hasStep(from, name) && Names.isWithin(path, from)));
    }

    private static boolean hasStep(String path, String name) {
        return Stream.of(path.split("\\.", -1)).map(Names::fold).anyMatch(Names.fold(name)::equals);
    }

    @Override
    public String toString() {
        return "exclude " + exclude + ", mask " + mask;
    }
}
