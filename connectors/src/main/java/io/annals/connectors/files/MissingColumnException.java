package io.annals.connectors.files;

import io.annals.core.problem.UserException;

/** A file's header lacks a column that is needed. */
public final class MissingColumnException extends UserException {
    private final String problem;

    MissingColumnException(String problem, String wayOut) {
        super(problem + " " + wayOut);
        this.problem = problem;
    }

    /** The message without its advice, which is for a load. */
    public String problem() {
        return problem;
    }
}
