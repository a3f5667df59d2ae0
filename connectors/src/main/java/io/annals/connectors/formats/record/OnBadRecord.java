package io.annals.connectors.formats.record;

import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;

/** What to do with a record that cannot be read. */
public enum OnBadRecord {
    REJECT,
    FAIL;

    /** Stops a streaming job at a reject, if that is what is asked for. */
    public void check(JournalEntry entry) {
        if (this == FAIL && entry.kind() == JournalEntry.Kind.REJECT) {
            throw new UserException(entry.origin().place() + ": " + entry.note()
                    + " To keep such records aside and go on, set 'on-bad-record: reject'.");
        }
    }
}
