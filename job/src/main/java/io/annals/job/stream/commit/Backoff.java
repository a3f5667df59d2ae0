package io.annals.job.stream.commit;

import io.annals.store.catalog.TableFailure;
import java.time.Duration;

/**
 * When a job tries again with a table that has failed after it was claimed. Each try costs a claim, and perhaps a replay of the
 * whole journal. So the job waits until a command has had the table or, if the cause may pass by itself, for a pause that doubles.
 */
final class Backoff {
    private static final long FIRST_PAUSE_MILLIS = Duration.ofMinutes(1).toMillis();
    private static final long MAX_PAUSE_MILLIS = Duration.ofHours(6).toMillis();

    private boolean failed;
    private long epoch;
    private long retryAt;
    private long failedAt;
    private long pause;

    void fail(long inEpoch, TableFailure failure, long now) {
        if (failed && epoch == inEpoch) {
            retryAt = failure.lasting() ? Long.MAX_VALUE : retryAt;
            return;
        }
        boolean again = pause > 0 && now - failedAt < 2 * MAX_PAUSE_MILLIS;
        pause = again ? Math.min(MAX_PAUSE_MILLIS, 2 * pause) : FIRST_PAUSE_MILLIS;
        failed = true;
        failedAt = now;
        epoch = inEpoch;
        retryAt = failure.lasting() ? Long.MAX_VALUE : now + pause;
    }

    boolean hasFailed() {
        return failed;
    }

    /** Whether to try now. Any claim raises the table's epoch, so a higher one shows that a command has had it. */
    boolean allows(long tableEpoch, long now) {
        failed &= tableEpoch == epoch && now < retryAt;
        return !failed;
    }
}
