package io.annals.testing.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.source.SourceTables;
import io.annals.core.bytes.Sorter;
import io.annals.core.erasure.ColumnErasures;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Expiry;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.Truncate;
import io.annals.core.replay.KnownVersions;
import io.annals.core.replay.MemoryPages;
import io.annals.core.replay.Reach;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.replay.Replayer;
import io.annals.core.replay.Thinning;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.state.Bounds;
import io.annals.core.state.Trimming;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.VersionColumns;
import io.annals.job.verify.ExpectedVersions;
import io.annals.store.history.WrittenVersion;
import io.annals.testing.model.Amendments;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.rig.Specs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A table whose journal, history and state are in memory. It uses the product's decoding, timeline and replay. */
final class MemoryTable {
    final TableSchema tableSchema;
    final MemoryState state;

    private final Shape shape;
    private final TableSpec spec;
    private final List<ChangeEntry> journal = new ArrayList<>();
    private final Map<List<Object>, Version> rows = new HashMap<>();

    private final IdentityHashMap<ControlEntries, Rules> rules = new IdentityHashMap<>();
    private ControlEntries control;
    private long epoch = 1;
    private long position;

    MemoryTable(Shape shape) {
        this(shape, Trimming.DEFAULT);
    }

    MemoryTable(Shape shape, Trimming trimming) {
        state = new MemoryState(trimming);
        this.shape = shape;
        spec = Specs.table(shape.settings());
        tableSchema = spec.definition().initialSchema();
        control = new ControlEntries(tableSchema, List.of());
    }

    List<Decoded> decode(List<Fact> facts, int load) {
        Erasures erasures = new Erasures(tableSchema);
        control.erasures().forEach(erasures::add);
        TableDecoder messages = new TableDecoder(spec.options(), tableSchema, erasures, Payloads.JSON, field -> {});
        List<Decoded> entries = new ArrayList<>();
        facts.forEach(fact ->
                messages.decode(new Message(null, fact.json(shape).getBytes(UTF_8), 0), origin(load), entries::add));
        return entries;
    }

    void apply(Step step) {
        position += 2;
        if (step instanceof Step.Send send) {
            decode(send.facts(), 0).forEach(entry -> {
                SourceTable source = new SourceTables(control.sourceTables().stream()
                                .filter(known -> known.origin().load() == 0)
                                .toList())
                        .firstOf(entry);
                if (entry instanceof ControlEntry ofAllKeys) {
                    stream(Stream.of(source, ofAllKeys).filter(Objects::nonNull).toList());
                    stream(Amendments.surveys(control, epoch, entry.origin().recordedAt()));
                } else if (entry instanceof ChangeEntry change) {
                    stream(change);
                    if (source != null) {
                        stream(List.of(source));
                    }
                }
            });
            return;
        }
        epoch++;
        Amendments entries = new Amendments(shape, control, journal, epoch, step);
        control = control.with(entries.control);
        ColumnErasures erased = ColumnErasures.of(control);
        journal.replaceAll(change -> change.withRow(erased.apply(change.row())));
        if (step instanceof Step.Expire) {
            expire();
        } else if (step instanceof Step.LoadExtract || hasCutOff()) {
            replay(entries.changes, entries.freshLoads(), step instanceof Step.EraseColumn);
        } else {
            entries.changes.stream()
                    .filter(ChangeEntry.class::isInstance)
                    .forEach(entry -> journal.add((ChangeEntry) entry));
            replay(List.of(), List.of(), step instanceof Step.EraseColumn);
        }
        epoch++;
    }

    /** The journal's entries about keys. */
    List<ChangeEntry> journal() {
        return journal;
    }

    void sweep() {
        state.sweep(rules());
    }

    /** Loses all state, and starts from the history's versions at an hour. It does nothing if an extract or a truncate is later. */
    void startFromHistory(int hour) {
        long time = Micros.of(Fact.instant(hour));
        if (time >= control.cutOff()
                && control.extracts().stream().allMatch(extract -> extract.time() <= time)
                && control.truncates().stream().allMatch(truncate -> truncate.time() <= time)) {
            Bounds bounds = Bounds.of(
                    time,
                    journal.stream()
                            .filter(change -> change.time() <= time)
                            .map(ChangeEntry::sequence)
                            .max(Arrays::compareUnsigned)
                            .orElse(new byte[0]),
                    control.sourceTables().stream().map(SourceTable::name).toList(),
                    shape.until());
            Set<Key> later = journal.stream()
                    .filter(change -> change.time() > time || Change.of(change).startsStream())
                    .map(this::keyOf)
                    .collect(toSet());
            state.assume(rules(), bounds, rows.values(), later, "mysql".equals(shape.connector()));
        }
    }

    /** Asserts that a replay of the journal gives exactly the history. */
    void assertAgreesWithJournal() {
        replay(List.of(), List.of(), journal, (old, now) -> {
            throw new AssertionError("The history has " + describe(old == null ? null : old.version())
                    + " where its journal gives " + describe(now));
        });
    }

    /** Asserts that the rules as {@code verify} has them give exactly the history. */
    void assertVerified() {
        ExpectedVersions verify = new ExpectedVersions(control);
        List<Version> expected = new ArrayList<>();
        journal.stream()
                .collect(groupingBy(this::keyOf))
                .forEach((key, entries) -> expected.addAll(verify.of(key, entries)));
        assertThat(expected.stream().map(this::describe).sorted().toList())
                .as("what verify expects")
                .isEqualTo(history());
        assertThat(new HashSet<>(expected).equals(new HashSet<>(rows.values())))
                .as("whether verify expects the same bytes")
                .isTrue();
    }

    /** The time at which the last entry so far has been recorded, or a later one. */
    long now() {
        return Amendments.recordedAt(epoch) + position / 2;
    }

    /** The history that was known at each of some times, by one pass over the journal. */
    Map<Long, List<String>> known(Collection<Long> times) {
        Map<Long, List<String>> known = times.stream().collect(toMap(time -> time, time -> new ArrayList<>()));
        try (KnownVersions versions = new KnownVersions(control, Sorter.Budget.small())) {
            journal.forEach(entry -> versions.add(keyOf(entry), entry));
            versions.read((version, from, to) -> {
                assertThat(from).isLessThan(to);
                times.stream()
                        .filter(time -> from <= time && time < to)
                        .forEach(time -> known.get(time).add(describe(version)));
            });
        }
        known.values().forEach(Collections::sort);
        return known;
    }

    /** The history that a replay makes of what had been recorded by a time. */
    List<String> replayedAt(long time) {
        List<String> history = new ArrayList<>();
        try (Replayer replayer =
                new Replayer(control.only(origin -> origin.recordedAt() <= time), List.of(), Sorter.Budget.small())) {
            journal.stream()
                    .filter(entry -> entry.origin().recordedAt() <= time)
                    .forEach(entry -> replayer.add(keyOf(entry), entry));
            replayer.replay((none, version) -> history.add(describe(version)));
        }
        return history.stream().sorted().toList();
    }

    /** Applies one change as a job would: from the stored bytes, and back to them. */
    private void stream(ChangeEntry given) {
        Key key = keyOf(given);
        List<ChangeEntry> admitted = new ArrayList<>();
        change(key, control, (timeline, edits) -> {
            admitted.clear();
            ChangeEntry entry = hasCutOff() ? timeline.admit(given, control) : given;
            if (entry != null) {
                admitted.add(entry);
                timeline.apply(entry.time(), Change.of(entry), edits);
            }
        });
        journal.addAll(admitted);
    }

    private void stream(List<ControlEntry> entries) {
        ControlEntries before = control;
        control = control.with(entries);
        List<Truncate> truncates = control.truncatesToApplySince(before);
        Set<Key> keys = new HashSet<>(truncates.isEmpty() ? Set.of() : state.keys());
        if (truncates.stream()
                .anyMatch(truncate -> rules().truncates().reachOf(truncate.time())
                        <= state.droppedBounds().time())) {
            journal.forEach(change -> keys.add(keyOf(change)));
        }
        keys.forEach(key -> change(
                key, before, (timeline, edits) -> truncates.forEach(truncate -> timeline.truncate(truncate, edits))));
    }

    /** The edits count only once the work has got through without a miss. */
    private void change(Key key, ControlEntries builtWith, BiConsumer<Timeline, Consumer<Edit>> work) {
        List<Edit> edits = new ArrayList<>();
        state.change(
                key,
                rules(),
                timeline -> {
                    edits.clear();
                    work.accept(timeline, edits::add);
                },
                () -> reload(key, builtWith));
        edits.forEach(edit -> upsert(edit.before(), edit.after()));
    }

    private void reload(Key key, ControlEntries with) {
        state.put(key, null, new MemoryPages());
        try (Replayer replayer = new Replayer(with, List.of(), Sorter.Budget.small())) {
            journal.stream().filter(change -> keyOf(change).equals(key)).forEach(change -> replayer.add(key, change));
            replayer.replay(ReplayOutput.ofTimelines(state::put));
        }
    }

    private void expire() {
        Thinning thinning = new Thinning(control);
        long cutOff = control.cutOff();
        Map<Key, List<ChangeEntry>> byKey = journal.stream()
                .filter(change -> Thinning.bearsOn(cutOff, change))
                .collect(groupingBy(this::keyOf));
        journal.removeIf(change -> change.time() <= cutOff);
        byKey.forEach((key, entries) -> journal.addAll(thinning.thin(key, entries)));
        rows.values().removeIf(row -> row.end() <= cutOff);
        sweep();
    }

    /** Without one, entries are journaled as they come. What an erasure of columns destroys in a partial update depends on arrival, which the model does not know. */
    private boolean hasCutOff() {
        return control.cutOff() != Expiry.NO_CUT_OFF;
    }

    private Rules rules() {
        return rules.computeIfAbsent(control, Rules::of);
    }

    private Key keyOf(JournalEntry entry) {
        return tableSchema.keyOf(entry.row());
    }

    private String describe(Version row) {
        return row == null
                ? "nothing"
                : new VersionColumns(tableSchema)
                        .values(new WrittenVersion(row, Micros.NONE)).stream()
                                .limit(6)
                                .map(String::valueOf)
                                .collect(joining(" "));
    }

    /** Takes an upsert, which must name the row that it replaces exactly. */
    private void upsert(Version old, Version now) {
        Version subject = now == null ? old : now;
        Version found = rows.remove(List.of(subject.key(), subject.start()));
        if (found == null
                ? old != null
                : old == null || found.end() != old.end() || !Arrays.equals(found.row(), old.row())) {
            throw new AssertionError("An edit replaces " + describe(old) + ", but the table has " + describe(found));
        }
        if (now != null) {
            rows.put(List.of(now.key(), now.start()), now);
        }
    }

    List<String> history() {
        return rows.values().stream().map(this::describe).sorted().toList();
    }

    /** As a command and then a job do: it repairs the history, and replaces the timelines of just the keys that the command has reached. */
    private void replay(List<Decoded> loaded, List<Load> fresh, boolean reachesAll) {
        replay(loaded, fresh, List.copyOf(journal), (old, now) -> upsert(old == null ? null : old.version(), now));
        Reach reach = Reach.after(epoch - 1, control);
        boolean all = reachesAll || reach.all() || !reach.retractions().isEmpty();
        journal.stream()
                .filter(change -> all || change.origin().epoch() == epoch || reach.covers(keyOf(change), change))
                .map(this::keyOf)
                .distinct()
                .forEach(key -> reload(key, control));
    }

    private void replay(
            List<Decoded> loaded,
            List<Load> fresh,
            List<ChangeEntry> entries,
            BiConsumer<ReplayInput.Stored, Version> differs) {
        try (Replayer replayer = new Replayer(control, fresh, Sorter.Budget.small())) {
            Stream.<JournalEntry>concat(entries.stream(), loaded.stream().filter(ChangeEntry.class::isInstance))
                    .forEach(entry -> replayer.add(keyOf(entry), entry));
            rows.values().forEach(row -> replayer.add(new ReplayInput.Stored(row, true, 0, 0)));
            replayer.replay(new ReplayOutput() {
                @Override
                public void differs(ReplayInput.Stored old, Version now) {
                    differs.accept(old, now);
                }

                @Override
                public void journal(Decoded entry) {
                    if (entry instanceof ChangeEntry change) {
                        journal.add(change);
                    }
                }
            });
        }
    }

    private Origin origin(int load) {
        return new Origin(epoch, load, "source", 0, position++, now());
    }
}
