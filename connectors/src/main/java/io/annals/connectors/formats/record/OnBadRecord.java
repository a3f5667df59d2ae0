package io.annals.connectors.formats.record;

import io.annals.core.journal.Decoded;
import io.annals.core.problem.UserException;

/** What to do with a record that cannot be read. */
public enum OnBadRecord {
    REJECT,
    FAIL;

    /** Stops a streaming job at a reject, if that is what is asked for. */
    public void check(Decoded entry) {
        if (this == FAIL && entry instanceof Decoded.Reject reject) {
            throw new UserException(entry.origin().place() + ": " + reject.reason()
                    + " To keep such records aside and go on, set 'on-bad-record: reject'.");
        }
    }
}
