package io.annals.store.heartbeat;

/** What to do about another writer that shows signs of life. */
public enum TakeoverPolicy {
    /** Wait for it, ask it, or be refused, as its kind allows. */
    RESPECT,
    REPLACE
}
