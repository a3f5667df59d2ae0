package io.annals.core.state;

/**
 * A timeline was asked about a part of its past that it has dropped. That is a <em>miss</em>. The timeline may be half changed, so the
 * caller must discard it, replay the key from the journal, and try again.
 */
public final class MissException extends RuntimeException {
    public MissException() {
        super("A timeline needs changes that only the journal has", null, false, false);
    }
}
