package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.core.Pools;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.timeline.Version;
import io.annals.store.FileOwner;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryWriter;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;

/**
 * A commit of 1,000 random keys, in a table of many and in one of few. It drives four subtasks' owners and a committer as a job
 * does, one after the other, in a process of its own with a small heap.
 */
public final class CommitBenchmark implements AutoCloseable {
    private static final int SUBTASKS = 4;
    private static final int CHANGED = 1000;

    /** The keys come in rounds, each from all over, so no file's bounds rule it out. */
    private static final int KEYS_A_ROUND = 5_000_000;

    private final int keys;
    private final Project project;
    private final StoreWriter session;
    private final StoreSnapshot tables;

    private final Map<KeyGroups, FileOwner> owners = new LinkedHashMap<>();
    private final SplittableRandom random = new SplittableRandom(8);
    private final RowBuilder row = new RowBuilder();
    private long checkpoint;

    private CommitBenchmark(Path folder, int keys) {
        this.keys = keys;
        project = new Project(folder.resolve("commit-" + keys))
                .table("columns: {id: BIGINT, v: BIGINT}, key: [id], time: ts");
        session = project.claim();
        tables = session.snapshot();
        for (int subtask = 0; subtask < SUBTASKS; subtask++) {
            KeyGroups groups = KeyGroups.ofSubtask(subtask, SUBTASKS);
            owners.put(
                    groups,
                    tables.store().fileOwner(groups, folder.toFile(), Pools.of(1, "compaction"), Assertions::fail));
            owners.get(groups).follow(tables);
        }
        int rounds = 1 + (keys - 1) / KEYS_A_ROUND;
        for (int round = 0; round < rounds; round++) {
            int first = round;
            commit(() -> IntStream.iterate(first, id -> id < keys, id -> id + rounds), false);
        }
    }

    static void run(Bench bench) throws Exception {
        System.out.print(Processes.run(Processes.java(
                        List.of("-Xmx2g", "-XX:TieredStopAtLevel=4", "-XX:+UseParallelGC"),
                        CommitBenchmark.class.getName(),
                        bench.folder.toString()))
                .succeeded()
                .out());
    }

    public static void main(String[] args) throws Exception {
        try (CommitBenchmark many = new CommitBenchmark(Path.of(args[0]), 50 * Bench.KEYS);
                CommitBenchmark few = new CommitBenchmark(Path.of(args[0]), Bench.KEYS)) {
            double[] first = Bench.inTurns(1, many::change, few::change);
            double[] seconds = Bench.inTurns(31, many::change, few::change);
            Bench.report(
                    "commit: 1,000 keys among 50,000,000 take %.2f s, %.2f times those among 1,000,000 (medians of 31); the first, which builds the indexes, takes %.1f s",
                    seconds[0], seconds[0] / seconds[1], first[0]);
        }
    }

    @Override
    public void close() {
        owners.values().forEach(FileOwner::close);
        assertThat(Bench.versions(project)).isEqualTo(keys);

        session.close();
    }

    private double change() {
        int[] ids = random.ints(0, keys).distinct().limit(CHANGED).sorted().toArray();
        long start = System.nanoTime();
        commit(() -> IntStream.of(ids), true);
        return (System.nanoTime() - start) / 1e9;
    }

    private void commit(Supplier<IntStream> ids, boolean replacing) {
        List<Prepared> parts = new ArrayList<>();
        checkpoint++;
        owners.forEach((groups, owner) -> {
            try (HistoryWriter writer = tables.target().historyWriter(groups, Clock.SYSTEM)) {
                ids.get()
                        .mapToObj(this::version)
                        .filter(version -> groups.contains(version.key()))
                        .forEach(version -> {
                            if (replacing) {
                                writer.remove(version);
                            }
                            writer.add(version);
                        });
                owner.add(WriteResult.of(writer.finish()));
            }
            parts.add(owner.prepare(checkpoint));
        });
        owners.values().forEach(owner -> owner.checkpointComplete(checkpoint, true));
        WriteResult written = parts.stream().map(Prepared::written).reduce(WriteResult.NOTHING, WriteResult::and);
        assertThat(session.commit(session.snapshot().position().next("run", written, Set.of()), parts, null)
                        && session.commitCompactions(parts))
                .isTrue();
        owners.values().forEach(owner -> owner.committed(checkpoint, -1));
    }

    private Version version(int id) {
        row.add(id);
        Key key = Key.of(row.build());
        row.add(id);
        row.add(checkpoint);
        return new Version(key, 0, Version.OPEN, row.build());
    }
}
