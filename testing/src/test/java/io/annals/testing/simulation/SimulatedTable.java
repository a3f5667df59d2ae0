package io.annals.testing.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.annals.connectors.formats.record.Message;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SourceSnapshots;
import io.annals.core.row.Micros;
import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.VersionColumns;
import io.annals.job.verify.Comparison;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.CompleteThrough;
import io.annals.store.catalog.TableRole;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.history.WrittenVersion;
import io.annals.store.memory.MemoryTables;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One table of a simulation: its topic, its history and journal in memory, and the naive model of what they must hold. */
final class SimulatedTable {
    static final int PARTITIONS = 2;
    static final int KEYS = 6;
    static final int HOURS = 12;

    final String name;
    final String topic;

    final Shape shape;
    final Story story;

    /** Whether commands may expire its past. Its log positions then rise with time, so that no late record voids a baseline. Nor has it updates that a filter cannot test, which a late record could make count once they have expired. */
    final boolean expires;

    Model model;
    final MemoryTables tables;
    final List<List<Fact>> partitions =
            Stream.<List<Fact>>generate(ArrayList::new).limit(PARTITIONS).toList();
    /** What each command does to the model once it has committed to the journal, by the command's epoch. */
    final Map<Long, Step> commands = new HashMap<>();

    /** When the source has committed each record. These times are later than any that a fact has, and rise from record to record. */
    private final List<List<Long>> commitTimes =
            Stream.<List<Long>>generate(ArrayList::new).limit(PARTITIONS).toList();

    private final LongSupplier nextCommitTime;
    private final Random random;
    private final boolean sink;

    /** The records of each partition that the model has heard. */
    private final List<BitSet> heard =
            Stream.generate(BitSet::new).limit(PARTITIONS).toList();

    /** The records that the journal had when the history last agreed with it. */
    private Set<String> inHistory = Set.of();

    private long storedThrough = Long.MIN_VALUE;

    SimulatedTable(
            String name, TableSpec settings, Shape shape, boolean sink, Random random, LongSupplier nextCommitTime) {
        this.random = random;
        this.nextCommitTime = nextCommitTime;
        this.name = name;
        this.topic = sink ? Origin.QUERY : name;

        this.shape = shape;
        this.sink = sink;
        expires = !sink
                && random.nextInt(3) == 0
                && (shape.where() == null || (shape.partial() == null && !shape.debezium()));
        Story any = new Story(random, shape, KEYS, HOURS).truncating(30).untidy();
        story = expires ? any.orderly() : any;
        model = new Model(shape);
        tables = new MemoryTables(settings.definition().named(name));
        tables.onCommit = this::check;
        tables.onDrop = () -> {
            model = model.afterDrop(shape);
            heard.forEach(BitSet::clear);
            commands.clear();
            inHistory = Set.of();
            storedThrough = Long.MIN_VALUE;
        };
    }

    /** A key keeps to one partition, and so to its order. */
    void send(int count) {
        List<Fact> facts = new ArrayList<>(story.changes(count));
        if (shape.debezium() && random.nextInt(4) == 0) {
            story.snapshot(5).stream().filter(read -> !read.isBad()).forEach(facts::add);
        }
        for (Fact fact : facts) {
            partitions.get(fact.id() % PARTITIONS).add(fact);
            commitTimes.get(fact.id() % PARTITIONS).add(nextCommitTime.getAsLong());
        }
    }

    /** The time just before that of the first record from some positions on, or the given one if there is no such record. */
    long watermark(int[] positions, long latest) {
        return IntStream.range(0, PARTITIONS)
                .filter(partition ->
                        positions[partition] < commitTimes.get(partition).size())
                .mapToLong(partition -> commitTimes.get(partition).get(positions[partition]) - 1)
                .min()
                .orElse(latest);
    }

    /** Whether the table is complete through a time, or else has a snapshot that has been surveyed and holds that back. */
    boolean isCompleteThrough(long time) {
        SourceSnapshots snapshots = tables.find().scanJournal().controlEntries().snapshots();
        return completeThrough() >= time
                || (snapshots.unsurveyed().isEmpty() && snapshots.unreadKeys().isPresent());
    }

    /** Asserts that the history has every record up to the time through which commands see it as complete. */
    void assertComplete() {
        long through = completeThrough();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            List<Long> times = commitTimes.get(partition);
            for (int offset = 0; offset < times.size() && times.get(offset) <= through; offset++) {
                if (!inHistory.contains(partition + ":" + offset)
                        && isAfterCutOff(partitions.get(partition).get(offset))) {
                    throw new AssertionError(name + " says that it is complete through " + through
                            + ", but lacks the record of " + times.get(offset));
                }
            }
        }
    }

    private long completeThrough() {
        StoreSnapshot now = tables.find();
        return now == null
                ? Long.MIN_VALUE
                : now.completeThrough(WriterProcess.LOCAL)
                        .map(CompleteThrough::time)
                        .orElse(Long.MIN_VALUE);
    }

    Message record(int partition, int offset) {
        return new Message(
                null, partitions.get(partition).get(offset).json(shape).getBytes(UTF_8), 0, topic, header -> null);
    }

    Offsets ends() {
        Offsets.Builder ends = new Offsets.Builder();
        IntStream.range(0, PARTITIONS)
                .forEach(partition ->
                        ends.add(topic, partition, partitions.get(partition).size()));
        return ends.build();
    }

    /** Whether the history has as many records as have been sent. */
    boolean isCaughtUp() {
        StoreSnapshot now = tables.find();
        return now != null
                && !now.isHistoryBehind()
                && (sink ? journaled(now).size() : now.offsets().sum()) >= ends().sum();
    }

    /** Asserts that the history is the model's, and that the journal has each record since the cut-off exactly once. */
    void assertKept() {
        hearUpTo(ends(), ReadAhead.NONE);
        StoreSnapshot now = tables.find();
        assertThat(model.fromCutOff(history(now)))
                .as("the history of %s", name)
                .isEqualTo(model.fromCutOff(model.history()));
        List<String> wanted = new ArrayList<>();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            for (int offset = 0; offset < partitions.get(partition).size(); offset++) {
                if (isAfterCutOff(partitions.get(partition).get(offset))) {
                    wanted.add(partition + ":" + offset);
                }
            }
        }
        assertThat(journaled(now))
                .as("the records in the journal of %s", name)
                .doesNotHaveDuplicates()
                .containsAll(wanted);
    }

    private boolean isAfterCutOff(Fact fact) {
        return model.cutOff == null || fact.time() > model.cutOff;
    }

    /**
     * Runs after each commit. The model hears of records when the journal does, so that both have them in the same order with commands.
     * From then on, a history that does not say that it is behind must be right. A sink's journal has no offsets to go by.
     */
    private void check(TableRole committed) {
        StoreSnapshot now = tables.find();
        hearUpTo(now.offsets(), now.readAhead());
        if (now.journal().stamp().number() > 0) {
            Optional.ofNullable(commands.remove(now.epoch())).ifPresent(model::apply);
        }
        if (!now.isHistoryBehind()) {
            inHistory = new HashSet<>(journaled(now));
        }
        assertComplete();
        if (now.isFedByJob()) {
            long stored = now.history()
                    .flatMap(history -> CompleteThrough.in(history.properties()))
                    .map(CompleteThrough::time)
                    .orElse(Long.MIN_VALUE);
            assertThat(stored)
                    .as("the stored complete_through of %s, which must never go back", name)
                    .isGreaterThanOrEqualTo(storedThrough);
            storedThrough = stored;
        }
        if (committed == TableRole.HISTORY && !sink && !now.isHistoryBehind()) {
            List<Fact> surveyed = now.scanJournal().controlEntries().snapshots().ending().stream()
                    .map(snapshot -> snapshot.first().origin())
                    .map(origin -> partitions.get(origin.partition()).get((int) origin.position()))
                    .toList();
            model.surveyed = first -> surveyed.stream()
                    .anyMatch(other ->
                            other.time() == first.time() && other.sequence().equals(first.sequence()));
            assertThat(model.unexpired(history(now))).isEqualTo(history(now));
            assertThat(model.fromCutOff(history(now)))
                    .as("the history of %s after a commit, with %s", name, partitions)
                    .isEqualTo(model.fromCutOff(model.history()));
            new Comparison(
                            now.scanJournal().controlEntries(),
                            key -> fail(
                                    "verify says that %s differs",
                                    now.tableSchema().describe(key)))
                    .run(now.scanJournal(), now.scanHistory(), Sorter.Budget.small());
        }
    }

    private void hearUpTo(Offsets offsets, ReadAhead ahead) {
        for (int partition = 0; partition < PARTITIONS; partition++) {
            for (int offset = 0; offset < partitions.get(partition).size(); offset++) {
                boolean read = offset < offsets.get(topic, partition, 0)
                        || ahead.has(new ReadAhead.Place(topic, partition, offset));
                if (heard.get(partition).get(offset)) {
                    assertThat(read)
                            .as("whether %s still counts a record as read", name)
                            .isTrue();
                } else if (read) {
                    model.apply(new Step.Send(List.of(partitions.get(partition).get(offset))));
                    heard.get(partition).set(offset);
                }
            }
        }
    }

    private List<String> history(StoreSnapshot now) {
        VersionColumns columns = new VersionColumns(now.tableSchema());
        List<String> rows = new ArrayList<>();
        now.scanHistory()
                .readAll(stored -> rows.add(columns.values(new WrittenVersion(stored.version(), Micros.NONE)).stream()
                        .limit(6)
                        .map(String::valueOf)
                        .collect(joining(" "))));
        Collections.sort(rows);
        return rows;
    }

    private List<String> journaled(StoreSnapshot now) {
        List<String> places = new ArrayList<>();
        now.scanJournal().readAll((key, entry) -> {
            if (entry.origin().source().equals(topic) && !((Decoded) entry).isNote()) {
                places.add(entry.origin().partition() + ":" + entry.origin().position());
            }
        });
        return places;
    }
}
