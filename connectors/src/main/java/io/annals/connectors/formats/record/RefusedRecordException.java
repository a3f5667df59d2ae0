package io.annals.connectors.formats.record;

import io.annals.core.problem.UserException;

/** A record cannot be stored under the pipeline file as it is, and is no reject either: its table must wait for the user. */
public class RefusedRecordException extends UserException {
    private final String problem;

    public RefusedRecordException(String problem) {
        this("", problem);
    }

    private RefusedRecordException(String prefix, String problem) {
        super(prefix + problem);
        this.problem = problem;
    }

    /** The message without the record's place. */
    public String problem() {
        return problem;
    }

    public RefusedRecordException at(String place) {
        return new RefusedRecordException(place + ": ", problem);
    }
}
