package io.annals.connectors.formats.expression;

import io.annals.core.problem.UserException;

/** An expression of the pipeline file cannot be used with the types that a record's fields have. Its message has the expression's line. */
public final class WrongExpressionException extends UserException {
    public WrongExpressionException(String message) {
        super(message);
    }
}
