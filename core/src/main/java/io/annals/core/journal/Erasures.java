package io.annals.core.journal;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.Json;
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
public record Erasures(TableSchema tableSchema, List<Note> notes, Set<String> hashes) implements Serializable {
    private static final int SALT_BYTES = 16;

    /** The note of an erasure's entry in the journal, in hex: the SHA-256 of the salt and the {@link Key}'s bytes. */
    public record Note(
            @JsonProperty("salt") String salt,
            @JsonProperty("hash") String hash) implements Serializable {}

    /** The erasures among some entries. */
    public static Erasures of(TableSchema tableSchema, List<JournalEntry> entries) {
        List<Note> notes = entries.stream()
                .filter(entry -> entry.kind() == JournalEntry.Kind.ERASURE)
                .map(entry -> Json.read(requireNonNull(entry.note()), Note.class))
                .toList();
        return new Erasures(tableSchema, notes, notes.stream().map(Note::hash).collect(Collectors.toSet()));
    }

    public boolean covers(Key key) {
        return !notes.isEmpty() && hashes.contains(note(notes.get(0).salt, key).hash);
    }

    /** The entry, or only its origin if it is about a key that has been erased. */
    public JournalEntry censor(JournalEntry entry) {
        byte[] row = entry.row();
        return !notes.isEmpty() && row != null && covers(tableSchema.keyOf(row))
                ? JournalEntry.trace(JournalEntry.Kind.ERASED, entry.origin())
                : entry;
    }

    /** The entry that erases a further key. */
    public JournalEntry entry(Key key, Origin origin) {
        String salt = notes.isEmpty() ? newSalt() : notes.get(0).salt;
        return JournalEntry.trace(JournalEntry.Kind.ERASURE, origin).withNote(Json.write(note(salt, key)));
    }

    private static String newSalt() {
        byte[] salt = new byte[SALT_BYTES];
        new SecureRandom().nextBytes(salt);
        return HexFormat.of().formatHex(salt);
    }

    private static Note note(String salt, Key key) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        digest.update(HexFormat.of().parseHex(salt));
        return new Note(salt, HexFormat.of().formatHex(digest.digest(key.bytes())));
    }
}
