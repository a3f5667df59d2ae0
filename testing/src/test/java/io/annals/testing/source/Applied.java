package io.annals.testing.source;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * What a changelog of the model's table adds up to. It is kept in Flink's state, as a transactional sink would keep it, so a row that
 * comes twice or not at all shows, and ends the job.
 */
final class Applied {
    private static final Map<String, Applied> ALL = new ConcurrentHashMap<>();

    /** How many more rows pass before the task fails, once. */
    final AtomicLong killAfter = new AtomicLong(-1);

    final AtomicLong kills = new AtomicLong();
    final AtomicLong received = new AtomicLong();

    /** Whether each row takes the reader's own task a millisecond. */
    volatile boolean slow;

    private final String id = UUID.randomUUID().toString();
    private final boolean temporal;

    /** By key, and then by start or instant. An instant at which the key is deleted has a delete. */
    private TreeMap<Integer, TreeMap<Instant, Row>> rows = new TreeMap<>();

    private TreeMap<Integer, Row> latest = new TreeMap<>();

    Applied(boolean temporal) {
        this.temporal = temporal;
        ALL.put(id, this);
    }

    void from(DataStream<Row> changelog) {
        String own = id;
        changelog
                .map(
                        row -> {
                            if (ALL.get(own).slow) {
                                Clock.SYSTEM.sleep(1);
                            }
                            return row;
                        },
                        changelog.getType())
                .map(new Apply(id))
                .uid("applied " + temporal)
                .startNewChain()
                .setParallelism(1)
                .sinkTo(new DiscardingSink<>())
                .setParallelism(1);
    }

    /** The versions of a feed, in the model's form. */
    synchronized List<String> history() {
        return rows.values().stream()
                .flatMap(versions -> versions.values().stream())
                .map(row -> describe(row, "id", "a", "b", "u", "valid_from", "valid_to"))
                .sorted()
                .toList();
    }

    /** What Flink's temporal join would give the facts of a time, less the periods. */
    synchronized List<String> at(Instant time) {
        return values(rows.values().stream()
                .map(instants -> instants.floorEntry(time))
                .filter(Objects::nonNull)
                .map(Map.Entry::getValue));
    }

    /** What a reader is left with that knows of no times. */
    synchronized List<String> latest() {
        return values(latest.values().stream());
    }

    private static List<String> values(Stream<Row> rows) {
        return rows.filter(row -> row.getKind() != RowKind.DELETE)
                .map(row -> describe(row, "id", "a", "b", "u"))
                .sorted()
                .toList();
    }

    private static String describe(Row row, String... columns) {
        return Stream.of(columns)
                .filter(row.getFieldNames(true)::contains)
                .map(column -> String.valueOf(row.getField(column)))
                .collect(joining(" "));
    }

    private synchronized void apply(Row row) {
        int key = row.<Integer>getFieldAs("id");
        String time = temporal ? "since" : "valid_from";
        Instant start = row.getFieldNames(true).contains(time) ? row.getFieldAs(time) : Instant.MIN;
        if (temporal) {
            boolean adds = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
            Row held = adds ? latest.put(key, row) : latest.remove(key);
            assertThat(held == null ? null : describe(held, "id", "a", "b", "u"))
                    .isEqualTo(adds ? null : describe(row, "id", "a", "b", "u"));
        }
        if (temporal && row.getKind() == RowKind.UPDATE_BEFORE) {
            return; // Flink drops these before a temporal join.
        }
        NavigableMap<Instant, Row> versions = rows.computeIfAbsent(key, any -> new TreeMap<>());
        Row before = (row.getKind() == RowKind.DELETE && !temporal) ? versions.remove(start) : versions.put(start, row);
        if (row.getKind() == RowKind.DELETE) {
            assertThat(row.getFieldNames(true).stream().filter(column -> row.getField(column) != null))
                    .isSubsetOf("id", time);
        }
        if (temporal) {
            return;
        }
        assertThat(before == null)
                .as("whether %s is new, after %s", row, before)
                .isEqualTo(row.getKind() == RowKind.INSERT);
        if (row.getKind() == RowKind.UPDATE_AFTER) {
            assertThat(row.getFieldNames(true))
                    .as("columns that differ in %s", row)
                    .anyMatch(column -> !Objects.equals(row.getField(column), before.getField(column)));
        }
    }

    private static final class Apply implements MapFunction<Row, Long>, CheckpointedFunction {
        private final String id;
        private transient ListState<byte[]> state;

        Apply(String id) {
            this.id = id;
        }

        @Override
        public Long map(Row row) {
            Applied applied = ALL.get(id);
            if (applied.killAfter.getAndDecrement() == 0) {
                applied.kills.incrementAndGet();
                throw new IllegalStateException("Killed");
            }
            try {
                applied.apply(Row.copy(row));
            } catch (AssertionError e) {
                throw new SuppressRestartsException(e);
            }
            applied.received.incrementAndGet();
            return 0L;
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            Applied applied = ALL.get(id);
            synchronized (applied) {
                state.update(List.of(
                        SerializationUtils.serialize(applied.rows), SerializationUtils.serialize(applied.latest)));
            }
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("rows", byte[].class));
            List<byte[]> stored = new ArrayList<>();
            state.get().forEach(stored::add);
            Applied applied = ALL.get(id);
            synchronized (applied) {
                applied.rows = stored.isEmpty() ? new TreeMap<>() : SerializationUtils.deserialize(stored.get(0));
                applied.latest = stored.isEmpty() ? new TreeMap<>() : SerializationUtils.deserialize(stored.get(1));
            }
        }
    }
}
