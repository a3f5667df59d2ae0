package io.annals.store.heartbeat;

import static io.annals.store.heartbeat.LifeSigns.Verdict.ALIVE;
import static io.annals.store.heartbeat.LifeSigns.Verdict.ENDED;
import static io.annals.store.heartbeat.LifeSigns.Verdict.SILENT;
import static io.annals.store.heartbeat.LifeSigns.Verdict.UNSURE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.store.FakeClock;
import io.annals.store.StoreSnapshot;
import io.annals.store.TestTable;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When a writer counts as alive, seen from another container or by another clock. */
class LifeSignsTest {
    private static final long NOON = FakeClock.START;
    private static final long NO_SUCH_PID = Integer.MAX_VALUE;

    @TempDir
    Path folder;

    private final FakeClock clock = new FakeClock();
    private final LifeSigns signs = new LifeSigns(clock);

    @Test
    void aProcessIdCountsOnlyWhereItMeansTheSameProcess() {
        long own = ProcessHandle.current().pid();

        assertThat(judge(beat(NOON, own, LocalProcesses.OWN.start(), LocalProcesses.OWN.pidSpace())))
                .isEqualTo(ALIVE);
        assertThat(judge(beat(NOON, own, LocalProcesses.OWN.start() + 1, LocalProcesses.OWN.pidSpace())))
                .isEqualTo(ENDED);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, LocalProcesses.OWN.pidSpace())))
                .isEqualTo(ENDED);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, "another container"))).isEqualTo(ALIVE);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, null))).isEqualTo(ALIVE);
    }

    @ParameterizedTest
    @ValueSource(longs = {-86_400, -60, -40, 0, 40, 60, 86_400})
    void whateverItsClockSaysAWriterLivesWhileItBeatsAndNoLonger(long skew) {
        for (long seconds = 0; seconds < 200; seconds++) {
            clock.elapsed = 1000 * seconds;
            long lastBeat = Math.min(seconds / 15 * 15, 90);
            LifeSigns.Verdict verdict = judge(elsewhere(NOON + 1000 * (lastBeat + skew)));

            if (seconds < 15) {
                assertThat(verdict).as("after %d s", seconds).isIn(ALIVE, UNSURE);
            } else if (seconds < 90 + 44) {
                assertThat(verdict).as("after %d s", seconds).isEqualTo(ALIVE);
            } else if (seconds >= 90 + 45) {
                assertThat(verdict).as("after %d s", seconds).isEqualTo(SILENT);
            }
        }
    }

    @Test
    void watchingOneTableOfADeadWriterSettlesItsOthers() {
        HeartbeatRecord last = elsewhere(NOON - 3_600_000);
        assertThat(judge(last)).isEqualTo(UNSURE);

        clock.elapsed = LifeSigns.WATCH.toMillis();
        assertThat(judge(last)).isEqualTo(SILENT);
        assertThat(signs.judge(
                        "another table", elsewhere(last.timestamp() - 1000), clock.steadyMillis(), LifeSigns.WATCH))
                .isEqualTo(SILENT);
    }

    @Test
    void aJobAndACommandWhoseClocksAreAMinuteBehindAreSeen() throws InterruptedException {
        ScheduledExecutorService other = Executors.newSingleThreadScheduledExecutor();
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            StoreSnapshot tables = table.tables();
            HeartbeatFiles files = writers(table).files();
            Runnable beat = () -> {
                HeartbeatRecord late = new HeartbeatRecord(
                        "elsewhere",
                        1,
                        1,
                        System.currentTimeMillis() - 60_000,
                        "test",
                        HeartbeatRecord.Role.JOB,
                        HeartbeatRecord.State.WRITING,
                        tables.epoch(),
                        null,
                        null,
                        null,
                        null);
                files.write(files.request(), late);
                files.write(files.writer(tables.epoch()), late);
            };
            beat.run();
            Future<?> unused = other.scheduleWithFixedDelay(beat, 500, 100, TimeUnit.MILLISECONDS);

            assertThat(writers(table).job()).isPresent();
            assertThat(Admission.ofCommand(TakeoverPolicy.RESPECT).tryAcquire(writers(table)))
                    .isPresent();
            assertThat(writers(table).isRequested()).isTrue();
        } finally {
            other.shutdown();
            assertThat(other.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
        }
    }

    @Test
    void aHeartbeatThatWasWatchedInVainIsNotWatchedAgain() {
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            HeartbeatFiles files = writers(table).files();
            HeartbeatRecord last = new HeartbeatRecord(
                    "gone",
                    1,
                    1,
                    NOON,
                    "test",
                    HeartbeatRecord.Role.JOB,
                    HeartbeatRecord.State.WRITING,
                    table.tables().epoch(),
                    null,
                    null,
                    null,
                    null);
            files.write(files.writer(last.epoch()), last);
            files.write(files.silent(last), last);

            // An interrupt would end a watch with an exception.
            Thread.currentThread().interrupt();
            try {
                assertThat(writers(table).current()).isEmpty();
            } finally {
                Thread.interrupted();
            }
        }
    }

    @Test
    void aThreadThatOutlastsItsTaskCannotBeatAgain() {
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            Heartbeat heartbeat = new Heartbeat("test", HeartbeatRecord.Role.JOB, WriterProcess.LOCAL);
            heartbeat.stop(HeartbeatRecord.State.INTERRUPTED);

            assertThatThrownBy(() ->
                            heartbeat.start(writers(table), table.tables().epoch(), HeartbeatRecord.State.WRITING))
                    .isInstanceOf(CancellationException.class);
            assertThat(writers(table).current()).isEmpty();
        }
    }

    private static Writers writers(TestTable table) {
        return table.writer.snapshot().writers(WriterProcess.LOCAL);
    }

    private LifeSigns.Verdict judge(HeartbeatRecord beat) {
        return signs.judge("a table", beat, clock.steadyMillis(), LifeSigns.WATCH);
    }

    private static HeartbeatRecord elsewhere(long at) {
        return beat(at, 1, 1, "another machine");
    }

    private static HeartbeatRecord beat(long at, long pid, long start, String pidSpace) {
        return new HeartbeatRecord(
                LocalProcesses.OWN.host(),
                pid,
                start,
                at,
                "job",
                HeartbeatRecord.Role.JOB,
                HeartbeatRecord.State.WRITING,
                1,
                null,
                pidSpace,
                null,
                null);
    }
}
