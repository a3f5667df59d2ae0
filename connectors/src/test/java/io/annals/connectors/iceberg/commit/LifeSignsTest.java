package io.annals.connectors.iceberg.commit;

import static io.annals.connectors.iceberg.commit.LifeSigns.Verdict.ALIVE;
import static io.annals.connectors.iceberg.commit.LifeSigns.Verdict.ENDED;
import static io.annals.connectors.iceberg.commit.LifeSigns.Verdict.SILENT;
import static io.annals.connectors.iceberg.commit.LifeSigns.Verdict.UNSURE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.TestTable;
import io.annals.connectors.iceberg.catalog.HistoryTables;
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
    private static final long NOON = 1_700_000_000_000L;
    private static final long NO_SUCH_PID = Integer.MAX_VALUE;

    @TempDir
    Path folder;

    private long seconds;
    private final LifeSigns signs = new LifeSigns(() -> NOON + 1000 * seconds, () -> 1000 * seconds);

    @Test
    void aProcessIdCountsOnlyWhereItMeansTheSameProcess() {
        long own = ProcessHandle.current().pid();

        assertThat(judge(beat(NOON, own, LocalProcesses.OWN_START, LocalProcesses.PID_SPACE)))
                .isEqualTo(ALIVE);
        assertThat(judge(beat(NOON, own, LocalProcesses.OWN_START + 1, LocalProcesses.PID_SPACE)))
                .isEqualTo(ENDED);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, LocalProcesses.PID_SPACE))).isEqualTo(ENDED);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, "another container"))).isEqualTo(ALIVE);
        assertThat(judge(beat(NOON, NO_SUCH_PID, 1, null))).isEqualTo(ALIVE);
    }

    @ParameterizedTest
    @ValueSource(longs = {-86_400, -60, -40, 0, 40, 60, 86_400})
    void whateverItsClockSaysAWriterLivesWhileItBeatsAndNoLonger(long skew) {
        for (seconds = 0; seconds < 200; seconds++) {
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
        Beat last = elsewhere(NOON - 3_600_000);
        assertThat(judge(last)).isEqualTo(UNSURE);

        seconds = LifeSigns.WATCH.toSeconds();
        assertThat(judge(last)).isEqualTo(SILENT);
        assertThat(signs.judge("another table", elsewhere(last.at() - 1000), signs.now(), LifeSigns.WATCH))
                .isEqualTo(SILENT);
    }

    @Test
    void aJobAndACommandWhoseClocksAreAMinuteBehindAreSeen() throws InterruptedException {
        ScheduledExecutorService other = Executors.newSingleThreadScheduledExecutor();
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            HistoryTables tables = table.tables();
            BeatFiles files = new BeatFiles(tables.journal());
            Runnable beat = () -> {
                Beat late = new Beat(
                        "elsewhere",
                        1,
                        1,
                        System.currentTimeMillis() - 60_000,
                        "test",
                        Beat.Role.JOB,
                        Beat.State.WRITING,
                        tables.epoch(),
                        null,
                        null);
                files.write(files.request(), late);
                files.write(files.writer(tables.epoch()), late);
            };
            beat.run();
            Future<?> unused = other.scheduleWithFixedDelay(beat, 500, 100, TimeUnit.MILLISECONDS);

            assertThat(new Writers(tables).job()).isPresent();
            assertThat(Admission.ofCommand(tables, TakeoverPolicy.RESPECT)).isInstanceOf(Admission.Waiting.class);
            assertThat(Heartbeat.isWanted(tables)).isTrue();
        } finally {
            other.shutdown();
            assertThat(other.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
        }
    }

    @Test
    void aHeartbeatThatWasWatchedInVainIsNotWatchedAgain() {
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            BeatFiles files = new BeatFiles(table.tables().journal());
            Beat last = new Beat(
                    "gone",
                    1,
                    1,
                    NOON,
                    "test",
                    Beat.Role.JOB,
                    Beat.State.WRITING,
                    table.tables().epoch(),
                    null,
                    null);
            files.write(files.writer(last.epoch()), last);
            files.write(files.silent(last), last);

            // An interrupt would end a watch with an exception.
            Thread.currentThread().interrupt();
            try {
                assertThat(new Writers(table.tables()).current()).isEmpty();
            } finally {
                Thread.interrupted();
            }
        }
    }

    @Test
    void aThreadThatOutlastsItsTaskCannotBeatAgain() {
        try (TestTable table = new TestTable(folder, "id BIGINT", Map.of())) {
            Heartbeat heartbeat = new Heartbeat("test", Beat.Role.JOB);
            heartbeat.stop(Beat.State.INTERRUPTED);

            assertThatThrownBy(
                            () -> heartbeat.start(table.tables(), table.tables().epoch(), Beat.State.WRITING))
                    .isInstanceOf(CancellationException.class);
            assertThat(new Writers(table.tables()).current()).isEmpty();
        }
    }

    private LifeSigns.Verdict judge(Beat beat) {
        return signs.judge("a table", beat, signs.now(), LifeSigns.WATCH);
    }

    private static Beat elsewhere(long at) {
        return beat(at, 1, 1, "another machine");
    }

    private static Beat beat(long at, long pid, long start, String pidSpace) {
        return new Beat(
                LocalProcesses.HOST, pid, start, at, "job", Beat.Role.JOB, Beat.State.WRITING, 1, null, pidSpace);
    }
}
