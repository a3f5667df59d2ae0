package io.annals.core.journal;

/**
 * Says that some keys have been erased. {@link Erasures} holds all of a table's.
 *
 * @param salt in hex
 * @param hashes 32 bytes for each key
 */
public record Erasure(Origin origin, String salt, byte[] hashes) implements JournalEntry {}
