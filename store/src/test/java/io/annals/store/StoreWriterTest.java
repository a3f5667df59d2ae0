package io.annals.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.store.catalog.CommitStamp;
import io.annals.store.catalog.TableRole;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.commit.Committable;
import io.annals.store.commit.JobCommits;
import io.annals.store.commit.WriteResult;
import io.annals.store.heartbeat.Admission;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.heartbeat.Writers;
import io.annals.store.iceberg.IcebergSnapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stamps and the fence, on real tables. */
class StoreWriterTest {
    private TestTable table;

    @BeforeEach
    void claim(@TempDir Path folder) {
        table = new TestTable(folder, "id BIGINT, v BIGINT", Map.of());
    }

    @AfterEach
    void close() {
        table.close();
    }

    private Committable adding(int id) {
        return table.next(table.write(TestTable.rows(IntStream.of(id), 0), List.of()));
    }

    @Test
    void aCommitThatHasBeenMadeIsSkippedEvenAfterLaterOnes() {
        Committable first = adding(1);
        table.commit(first);
        table.commit(adding(2));

        table.commit(first);

        assertThat(table.history()).hasSize(2);
        assertThat(table.tables().scanJournal().sizes()).hasSize(2);
    }

    @Test
    void ofTwoRunsThatGoOnFromOneCommitOnlyOneIsCommitted() {
        Committable one = adding(1);
        Committable other = one.before().next("another run", adding(2).written(), Set.of());
        table.commit(one);

        assertThatThrownBy(() -> table.commit(other)).isInstanceOf(TakenOverException.class);

        assertThat(table.history()).hasSize(1);
    }

    @Test
    void afterAClaimTheEarlierWriterChangesNeitherContentNorSettings() {
        Committable late = adding(1);
        table.claim().close();

        assertThatThrownBy(() -> table.commit(late)).isInstanceOf(TakenOverException.class);
        assertThatThrownBy(() ->
                        table.writer.recordTopics(table.tables(), Map.of("topic", "id"), Offsets.NONE, ReadAhead.NONE))
                .isInstanceOf(TakenOverException.class);

        assertThat(table.history()).isEmpty();
    }

    @Test
    void aFrozenTaskThatWakesCannotSetTheOffsetsBack() {
        StoreSnapshot beforeFreeze = table.tables();
        Offsets read = new Offsets(Map.of("topic", Map.of(0, 5L)));
        table.commit(table.next(WriteResult.of(List.of(), read)));

        assertThatThrownBy(() ->
                        table.writer.recordTopics(beforeFreeze, Map.of("topic", "id"), Offsets.NONE, ReadAhead.NONE))
                .isInstanceOf(TakenOverException.class);
        assertThat(table.tables().offsets()).isEqualTo(read);
    }

    @Test
    void ofTwoClaimsOnOneSightOnlyTheFirstHolds() {
        try (StoreSnapshot seen = table.store.open()) {
            table.claim().close();

            assertThatThrownBy(() -> new Claim(
                                    seen, new Heartbeat("late", HeartbeatRecord.Role.COMMAND, WriterProcess.LOCAL))
                            .newEpoch(TakeoverPolicy.REPLACE))
                    .isInstanceOf(TakenOverException.class);
        }
    }

    @Test
    void aHeartbeatThatCannotBeReadIsNotTakenForTheLackOfAWriter() throws IOException {
        Writers writers = table.tables().writers(WriterProcess.LOCAL);
        assertThat(Admission.ofCommand(TakeoverPolicy.RESPECT).tryAcquire(writers))
                .isEmpty();

        Path heartbeat = Path.of(writers.files().folder(), "writer-" + table.writer.epoch() + ".json");
        Files.delete(heartbeat);
        Files.createDirectory(heartbeat);

        assertThatThrownBy(() -> Admission.ofCommand(TakeoverPolicy.RESPECT).tryAcquire(writers))
                .hasMessageContaining("unknown whether the table has a writer");
        assertThat(Admission.ofCommand(TakeoverPolicy.REPLACE).tryAcquire(writers))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{\"host\": \"cut sho"})
    void aWriterThatWasKilledWhileItWroteItsHeartbeatIsWatchedAndThenReplaced(String leftOver) throws IOException {
        FakeClock clock = new FakeClock();
        WriterProcess killed =
                new WriterProcess(new WriterProcess.Id("elsewhere", 1, 1, null), clock, (task, delay) -> {});
        WriterProcess next = new WriterProcess(new WriterProcess.Id("here", 2, 2, null), clock, (task, delay) -> {});
        try (StoreSnapshot seen = table.store.open()) {
            new Claim(seen, new Heartbeat("killed", HeartbeatRecord.Role.COMMAND, killed))
                    .newEpoch(TakeoverPolicy.RESPECT)
                    .close();
        }
        Writers writers = table.tables().writers(next);
        for (String file :
                List.of("writer-" + table.tables().epoch() + ".json", "request.json", "silent-command.json")) {
            Files.writeString(Path.of(writers.files().folder(), file), leftOver);
        }

        assertThat(writers.isRequested()).isFalse();
        assertThat(Admission.ofCommand(TakeoverPolicy.RESPECT).tryAcquire(writers))
                .hasValue("a command, process 1 on elsewhere, to finish");

        clock.elapsed += HeartbeatRecord.SILENCE.toMillis();
        assertThat(Admission.ofCommand(TakeoverPolicy.RESPECT).tryAcquire(writers))
                .isEmpty();
    }

    @Test
    void aSnapshotShowsNoLaterCommitAndCannotBeChanged() {
        try (IcebergSnapshot before = table.store.open()) {
            table.commit(adding(1));
            before.table(TableRole.JOURNAL).refresh();

            assertThat(before.isEmpty()).isTrue();
            assertThat(before.scanJournal().sizes()).isEmpty();
            assertThat(table.tables().scanJournal().sizes()).containsExactly(1L);
            assertThatThrownBy(() -> before.table(TableRole.HISTORY)
                            .updateProperties()
                            .set("a", "b")
                            .commit())
                    .isInstanceOf(UnsupportedOperationException.class);
        }
    }

    @Test
    void aJobsCommitsAreKnownAfterLaterClaimsAndAFencedOneIsNot() {
        JobCommits known =
                new JobCommits(List.of()).and(new CommitStamp(2, "a", 5)).and(new CommitStamp(4, "b", 1));

        assertThat(known.includes(new CommitStamp(2, "a", 4))).isTrue();
        assertThat(known.includes(new CommitStamp(2, "a", 6))).isFalse();
        assertThat(known.includes(new CommitStamp(2, "other", 4))).isFalse();
        assertThat(known.anyAfter(new CommitStamp(2, "a", 5))).isTrue();
        assertThat(known.anyAfter(new CommitStamp(4, "b", 1))).isFalse();
    }
}
