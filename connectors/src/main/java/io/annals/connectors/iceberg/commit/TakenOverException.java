package io.annals.connectors.iceberg.commit;

import io.annals.connectors.UserException;

/** Another writer has claimed the table, or committed to it, since this one last looked. */
public final class TakenOverException extends UserException {
    public TakenOverException(String table) {
        super(
                table
                        + " has been taken over by another writer, so this one stops. If that was not meant, stop the other one and start this one again.");
    }
}
