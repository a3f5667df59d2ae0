package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.codec.digest.DigestUtils;

/** The keys that have been erased, each known only by a salted hash. All of a table's share one salt. */
public final class Erasures implements Serializable {
    private static final int SALT_BYTES = 16;

    /** The stored note of an erasure, in hex: the SHA-256 of the salt and the {@link Key}'s bytes. */
    public record Note(
            @JsonProperty("salt") String salt,
            @JsonProperty("hash") String hash) implements Serializable {}

    private final TableSchema tableSchema;
    private final byte[] salt;
    private final Set<Key> hashes;

    public Erasures(TableSchema tableSchema, List<Note> notes) {
        this.tableSchema = tableSchema;
        this.hashes = notes.stream()
                .map(note -> new Key(HexFormat.of().parseHex(note.hash)))
                .collect(Collectors.toSet());
        this.salt = notes.isEmpty() ? new byte[SALT_BYTES] : HexFormat.of().parseHex(notes.get(0).salt);
        if (notes.isEmpty()) {
            new SecureRandom().nextBytes(salt);
        }
    }

    public int size() {
        return hashes.size();
    }

    public boolean covers(Key key) {
        return !hashes.isEmpty() && hashes.contains(new Key(hash(key)));
    }

    /** The entry, or only its origin if it is about a key that has been erased. */
    public Decoded censor(Decoded entry) {
        byte[] row = entry.row();
        return !hashes.isEmpty() && row != null && covers(tableSchema.keyOf(row))
                ? new Decoded.Erased(entry.origin())
                : entry;
    }

    /** The entry that erases a further key. */
    public ControlEntry.Erasure entry(Key key, Origin origin) {
        return new ControlEntry.Erasure(
                origin, new Note(HexFormat.of().formatHex(salt), HexFormat.of().formatHex(hash(key))));
    }

    private byte[] hash(Key key) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        digest.update(salt);
        return digest.digest(key.bytes());
    }
}
