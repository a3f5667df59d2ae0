package io.annals.core.schema;

import io.annals.core.row.Names;
import java.io.Serializable;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jspecify.annotations.Nullable;

/**
 * The fields whose values must never be stored. A name also covers all that is inside its field.
 *
 * @param key what masks are made with; empty if there are none
 */
public record Privacy(List<String> exclude, List<String> mask, String key) implements Serializable {
    public static final Privacy NONE = new Privacy(List.of(), List.of(), "");

    private static final int KEY_ID_LENGTH = 12;

    public boolean isEmpty() {
        return exclude.isEmpty() && mask.isEmpty();
    }

    public Stream<String> fields() {
        return Stream.concat(exclude.stream(), mask.stream());
    }

    /** Whether a field, given by its name or its dotted path, is excluded or masked. */
    public boolean isPrivate(String path) {
        return fields().anyMatch(name -> Names.isWithin(path, name));
    }

    public boolean excludes(String path) {
        return exclude.stream().anyMatch(name -> Names.isWithin(path, name));
    }

    /** The id of the key that a field is masked with, or null if it is not masked. */
    public @Nullable String maskKeyOf(String path) {
        return mask.stream().anyMatch(name -> Names.isWithin(path, name)) ? keyId() : null;
    }

    /** It tells keys apart, and gives none away. */
    public String keyId() {
        return masker().apply("the id of an Annals mask key").substring(0, KEY_ID_LENGTH);
    }

    /** Turns text into its HMAC-SHA-256, in hex. Not safe for two threads at once. */
    public UnaryOperator<String> masker() {
        HmacUtils hmac = new HmacUtils(HmacAlgorithms.HMAC_SHA_256, key);
        return hmac::hmacHex;
    }

    @Override
    public String toString() {
        return "exclude " + exclude + ", mask " + mask;
    }
}
