package io.annals.connectors.formats.record;

import io.annals.connectors.UserException;

/** A record cannot be stored under the pipeline file as it is, and is no reject either: its table must wait for the user. */
public class RefusedRecordException extends UserException {
    public RefusedRecordException(String problem) {
        super(problem);
    }

    public UserException at(String place) {
        return new UserException(place + ": " + getMessage());
    }
}
