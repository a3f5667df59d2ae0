package io.annals.core.journal;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** One row of the journal: what a record turned out to be, or what a command did. */
public sealed interface JournalEntry extends Serializable permits Decoded, ControlEntry {
    Origin origin();

    /** The values that it has of one key, at least the key's own; or null if it is about no key. */
    default byte @Nullable [] row() {
        return null;
    }
}
