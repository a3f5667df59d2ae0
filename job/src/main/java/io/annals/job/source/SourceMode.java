package io.annals.job.source;

import java.util.Locale;

/** What a table with Annals' connector reads of a history. */
public enum SourceMode {
    /** The versions, keyed by key and start. In streaming mode, what each later commit does to them follows. */
    FEED,

    /** Each key's values from each instant on, keyed by the key alone, as Flink's temporal join takes them. */
    TEMPORAL,

    /** Every version that the history has ever had, with the period in which it was known. */
    KNOWN;

    /** The value of the option {@code mode}. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
