package io.annals.core.problem;

/** The pipeline file does not describe a table as it is. A running job parks that table, even if it is listed by name. */
public final class PipelineMismatchException extends UsageException {
    /** In place of an epoch: the table has been dropped or renamed. */
    public static final long GONE = Long.MAX_VALUE;

    private final long migratedIn;

    /** {@code migratedIn} is the epoch of the table's last migration, or 0. State from before that epoch is void. */
    public PipelineMismatchException(String message, long migratedIn) {
        super(message);
        this.migratedIn = migratedIn;
    }

    public long migratedIn() {
        return migratedIn;
    }
}
