package io.annals.job.stream.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.StartOverException;
import io.annals.core.problem.UnreachableException;
import io.annals.store.catalog.TableFailure;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.junit.jupiter.api.Test;

/** Which failures park a table, and when it is tried again. */
class BackoffTest {
    private static final long MINUTE = Duration.ofMinutes(1).toMillis();

    private final Backoff backoff = new Backoff();

    @Test
    void anOutageParksNothing() {
        assertThat(Stream.of(
                        new UnreachableException("down"),
                        new StartOverException("claimed"),
                        new CancellationException(),
                        new UncheckedIOException(new ConnectException()),
                        new IllegalStateException(new SQLException()),
                        new ServiceUnavailableException("503"),
                        new CommitStateUnknownException(new IOException())))
                .allMatch(failure -> TableFailure.of(failure).isEmpty());
    }

    @Test
    void afterARecordOnlyACommandHelps() {
        backoff.fail(5, TableFailure.of(new AnnalsException("a record")).orElseThrow(), 0);

        assertThat(backoff.allows(5, 1_000_000 * MINUTE)).isFalse();
        assertThat(backoff.allows(6, 1_000_000 * MINUTE)).isTrue();
    }

    @Test
    void whatMayPassIsTriedAgainAfterPausesThatDouble() {
        long now = 0;
        long epoch = 1;
        long pause = MINUTE;
        for (RuntimeException failure : new RuntimeException[] {
            new ForbiddenException("403"), new ArithmeticException(), new RetryableException("a writer")
        }) {
            backoff.fail(++epoch, TableFailure.of(failure).orElseThrow(), now);
            now += pause;
            pause *= 2;

            assertThat(backoff.allows(epoch, now - 1)).isFalse();
            assertThat(backoff.allows(epoch, now)).isTrue();
        }
    }
}
