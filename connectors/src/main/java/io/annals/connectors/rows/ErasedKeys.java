package io.annals.connectors.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Set;
import org.apache.commons.codec.digest.DigestUtils;

/** The keys that were erased from a table, known only by salted hashes. */
public record ErasedKeys(String salt, Set<String> hashes) implements Serializable {
    public static final ErasedKeys NONE = new ErasedKeys("", Set.of());

    public String hash(Key key) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        digest.update(salt.getBytes(UTF_8));
        return HexFormat.of().formatHex(digest.digest(key.bytes()));
    }

    /** The entry itself, or its bare origin if it is about an erased key. */
    public Entry censor(Entry entry, Layout layout) {
        boolean erased = !hashes.isEmpty() && entry.row() != null && hashes.contains(hash(layout.keyOf(entry.row())));
        return erased ? Entry.trace(Entry.Kind.ERASED, entry.origin()) : entry;
    }
}
