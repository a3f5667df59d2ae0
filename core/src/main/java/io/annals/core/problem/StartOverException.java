package io.annals.core.problem;

/** A job cannot go on as it is, but may once Flink has restarted it from its last checkpoint. No table is parked for it. */
public final class StartOverException extends AnnalsException {
    public StartOverException(String message) {
        super(message);
    }
}
