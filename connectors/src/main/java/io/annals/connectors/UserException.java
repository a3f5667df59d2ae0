package io.annals.connectors;

import io.annals.core.AnnalsException;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** A problem that the user must fix. Flink does not restart a job that fails with one. */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public class UserException extends AnnalsException {
    public UserException(String message) {
        super(message);
    }
}
