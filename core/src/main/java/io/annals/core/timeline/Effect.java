package io.annals.core.timeline;

/** What one change does to its key's history. */
public enum Effect {
    OPENS("opens"),
    CLOSES("closes"),
    MOVES_THE_END("moves the end"),
    DUPLICATE("duplicate"),
    /** A partial update at its instant ranks higher, and may take values from it. */
    COMBINED("combined"),
    OUTRANKED("outranked"),
    /** It is no change, and stands for the earlier ones that an expiry has removed. */
    EXPIRED("stands for expired changes"),
    /** It deletes a key that did not exist. */
    NONE("no effect");

    private final String label;

    Effect(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }
}
