package io.annals.job.stream.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.source.SourceCommand;
import io.annals.core.journal.SourceTable;
import io.annals.core.problem.StartOverException;
import io.annals.core.problem.UserException;
import io.annals.core.source.Offsets;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.pipeline.Yaml;
import io.annals.job.stream.protocol.ChangeSource;
import io.annals.job.stream.protocol.Horizon;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.store.Claim;
import io.annals.store.FakeClock;
import io.annals.store.StoreSnapshot;
import io.annals.store.TableState;
import io.annals.store.catalog.CompleteThrough;
import io.annals.store.catalog.TableFailure;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.JobIdentity;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.memory.MemoryStore;
import io.annals.store.memory.MemoryTables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.ClassUtils;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The committer's side of the protocol, step by step. The test plays the source, one reader and one timeline subtask. */
class TableGroupControllerTest {
    private static final String TABLE = "shop.items";
    private static final String COLUMNS = "columns: {id: INT}, key: [id], time: at";
    private static final TableFailure LASTING = new TableFailure("No rule fits.", true);

    private final FakeClock clock = new FakeClock();
    private final WriterProcess process =
            new WriterProcess(new WriterProcess.Id("test", 1, 1, null), clock, (task, delay) -> {});
    private final List<Object> sent = new ArrayList<>();
    private MemoryStore store;
    private TableGroupController controller;
    private RuntimeException refusal;
    private Horizon horizon;

    @Test
    void theSourceReadsOnlyOnceTheTimelinesHaveCaughtUp() throws InterruptedException {
        start(TABLE, false);
        assertThat(sent()).containsExactly("Notice.CatchUp");

        catchUp(null);
        controller.tick();

        assertThat(sent()).containsExactly("Notice.Read", "SourceCommand.Read", "SourceCommand.Settled");
        assertThat(controller.state().get(TABLE).position())
                .isEqualTo(store.open().position());
    }

    @Test
    void aReadersFailureParksTheTableOnlyOnceAllThatWasReadIsInACompleteCheckpoint() throws InterruptedException {
        startReading("shop.*");

        controller.accept(new TaskReport.ReadFailed(TABLE, LASTING));
        assertThat(sent()).containsExactly("SourceCommand.Pause", "Notice.StopCompaction");
        controller.accept(new TaskReport.CompactionStopped(TABLE, -1));
        controller.accept(new TaskReport.Paused(TABLE, 5, 1));
        controller.commitUpTo(4, false);
        assertThat(writerState()).isEqualTo(HeartbeatRecord.State.WRITING);
        controller.commitUpTo(5, false);

        assertThat(writerState()).isEqualTo(HeartbeatRecord.State.YIELDED);
        assertThat(controller.parked()).containsExactly("shop.items is parked: No rule fits.");
        assertThat(controller.state().get(TABLE).position()).isNotNull();
    }

    @Test
    void anIdleTableStoresItsCompletenessEveryFiveMinutesAndAtItsEndWhileCommandsSeeEachStep()
            throws InterruptedException {
        startReading(TABLE);
        List<String> steps = new ArrayList<>();
        for (int minute = 1; minute <= 8; minute++) {
            clock.elapsed += Duration.ofMinutes(1).toMillis();
            horizon = new Horizon(new CompleteThrough(minute, false), Offsets.NONE, Offsets.NONE);
            controller.prepareCommit(minute);
            controller.commitUpTo(minute, minute == 8);
            steps.add(store.open().completeThrough(process).orElseThrow().time() + "/"
                    + CompleteThrough.in(store.open().history().orElseThrow().properties())
                            .orElseThrow()
                            .time());
        }

        assertThat(steps).containsExactly("1/1", "2/1", "3/1", "4/1", "5/1", "6/6", "7/6", "8/8");
    }

    @Test
    void aHorizonCountsOnlyOnceItsCheckpointIsCompleteAndItsEndsAreCommitted() throws InterruptedException {
        startReading(TABLE);
        horizon = new Horizon(new CompleteThrough(7, false), Offsets.NONE, new Offsets(Map.of(TABLE, Map.of(0, 2L))));
        for (long checkpoint = 1; checkpoint <= 2; checkpoint++) {
            controller.accept(new TaskReport.Written(
                    TABLE, Prepared.of(WriteResult.of(List.of(), new Offsets(Map.of(TABLE, Map.of(0, checkpoint)))))));
            controller.prepareCommit(checkpoint);
        }

        controller.commitUpTo(1, false);
        assertThat(store.open().completeThrough(process)).isEmpty();
        controller.commitUpTo(2, false);
        assertThat(store.open().completeThrough(process)).contains(new CompleteThrough(7, false));
    }

    @Test
    void aCommandsClaimKeepsWhatOnlyTheJobsHeartbeatHad() throws InterruptedException {
        startReading(TABLE);
        for (int checkpoint = 1; checkpoint <= 2; checkpoint++) {
            horizon = new Horizon(new CompleteThrough(checkpoint, false), Offsets.NONE, Offsets.NONE);
            controller.prepareCommit(checkpoint);
            controller.commitUpTo(checkpoint, false);
        }

        new Claim(store.open(), new Heartbeat("command", HeartbeatRecord.Role.COMMAND, process))
                .newEpoch(TakeoverPolicy.REPLACE);

        assertThat(CompleteThrough.in(store.open().history().orElseThrow().properties()))
                .contains(new CompleteThrough(2, false));
    }

    @Test
    void aFailedRoundVoidsTheTablesState() throws InterruptedException {
        startReading("shop.*");

        controller.accept(new TaskReport.RoundFailed(TABLE, LASTING));

        assertThat(controller.state()).containsEntry(TABLE, TableState.NONE);
    }

    @Test
    void theSourceIsToldNotToWaitForATableThatIsParkedBeforeItIsRead() throws InterruptedException {
        start("shop.*", false);
        sent.clear();

        catchUp(LASTING);

        assertThat(sent).containsExactly(new SourceCommand.Pause(TABLE, true));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void onlyAJobThatRunsOnTriesAParkedTableAgain(boolean bounded) throws InterruptedException {
        start("shop.*", bounded);
        catchUp(new TableFailure("The disk is full.", false));
        sent.clear();

        clock.elapsed += Duration.ofHours(1).toMillis();
        controller.tick();

        assertThat(sent().contains("Notice.CatchUp")).isEqualTo(!bounded);
    }

    @Test
    void whatParksAPatternsTableEndsTheJobOfAListedOne() throws InterruptedException {
        refusal = new UserException("The topic was created again.");

        start("shop.*", false);
        assertThat(controller.parked()).containsExactly("shop.items is parked: The topic was created again.");

        assertThatThrownBy(() -> start(TABLE, false)).isSameAs(refusal);
    }

    @Test
    void aJobWhoseTableHasBeenClaimedUnaskedStartsOver() throws InterruptedException {
        startReading(TABLE);
        new Claim(store.open(), new Heartbeat("command", HeartbeatRecord.Role.COMMAND, process))
                .newEpoch(TakeoverPolicy.RESPECT);

        clock.elapsed += Duration.ofMinutes(1).toMillis();

        assertThatThrownBy(controller::tick).isInstanceOf(StartOverException.class);
    }

    @Test
    void aReportThatNoPhaseExpectsIsAFault() throws InterruptedException {
        startReading(TABLE);

        assertThatThrownBy(() -> controller.accept(new TaskReport.CompactionStopped(TABLE, -1)))
                .hasMessageContaining("shop.items is Reading, not Draining");
    }

    private void startReading(String group) throws InterruptedException {
        start(group, false);
        catchUp(null);
        sent.clear();
    }

    private void start(String name, boolean bounded) throws InterruptedException {
        TableGroup group = Yaml.pipeline(
                        "kafka: {bootstrap.servers: '127.0.0.1:1'}\ntables: {" + name + ": {topic: " + name + ", "
                                + COLUMNS + "}}",
                        Map.of())
                .groups()
                .get(0);
        store = new MemoryStore(new MemoryTables(group.locate(TABLE).definition()), operation -> {});
        JobIdentity job = new JobIdentity("job", HeartbeatRecord.Role.JOB, TakeoverPolicy.RESPECT);
        controller = new TableGroupController(
                new TableGroupSpec(group, job, Map.of(), new OneTable(bounded), table -> store),
                new TaskRuntime(process, Runnable::run, Runnable::run, new UnregisteredMetricsGroup()),
                Map.of(),
                sent::add,
                sent::add);
        controller.tick();
    }

    private void catchUp(TableFailure failure) {
        controller.accept(new TaskReport.CaughtUp(TABLE, 1, 0, List.of(), failure));
    }

    private HeartbeatRecord.State writerState() {
        return store.open().writers(process).job().orElseThrow().state();
    }

    /** The kinds of the messages since the last call. */
    private List<String> sent() {
        List<String> kinds = sent.stream()
                .map(message -> ClassUtils.getShortClassName(message.getClass()))
                .toList();
        sent.clear();
        return kinds;
    }

    private final class OneTable implements ChangeSource, ChangeSource.Session {
        private final boolean bounded;
        private boolean found;

        OneTable(boolean bounded) {
            this.bounded = bounded;
        }

        @Override
        public List<Discovery> discover() {
            List<Discovery> searches = found ? List.of() : List.of(new Discovery(List.of(store), Map.of()));
            found = true;
            return searches;
        }

        @Override
        public Optional<Position> position(StoreSnapshot tables) {
            if (refusal != null) {
                throw refusal;
            }
            return Optional.of(new Position(Map.of(TABLE, "id"), Offsets.NONE, Offsets.NONE));
        }

        @Override
        public boolean isBounded() {
            return bounded;
        }

        @Override
        public Session open() {
            return this;
        }

        @Override
        public Optional<Horizon> horizon(String table, List<SourceTable> sources) {
            return Optional.ofNullable(horizon);
        }

        @Override
        public void close() {}
    }
}
