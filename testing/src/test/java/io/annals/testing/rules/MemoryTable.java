package io.annals.testing.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.bytes.Sorter;
import io.annals.core.erasure.ColumnErasures;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.SourceTables;
import io.annals.core.journal.Truncate;
import io.annals.core.replay.MemoryPages;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.replay.Replayer;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Pages;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.VersionColumns;
import io.annals.job.query.VersionQuery;
import io.annals.testing.model.Amendments;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.rig.Specs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A table whose journal, history and state are in memory. It uses the product's decoding, timeline and replay. */
final class MemoryTable {
    final TableSchema tableSchema;
    /** The number of pages that timelines have read. */
    long pageReads;

    private final Shape shape;
    private final TableSpec spec;
    private final List<ChangeEntry> journal = new ArrayList<>();
    private final Map<List<Object>, Version> rows = new HashMap<>();
    private final Map<Key, KeyState> state = new HashMap<>();

    private ControlEntries control;
    private long epoch = 1;
    private long position;

    private final class KeyState implements Pages {
        final Map<Long, byte[]> pages = new HashMap<>();
        byte[] head;

        @Override
        public byte[] read(long page) {
            pageReads++;
            return pages.get(page);
        }

        @Override
        public void write(long page, byte[] bytes) {
            pages.put(page, bytes);
        }
    }

    MemoryTable(Shape shape) {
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
        if (step instanceof Step.Send send) {
            decode(send.facts(), 0).forEach(entry -> {
                SourceTable source = new SourceTables(control.sourceTables().stream()
                                .filter(known -> known.origin().load() == 0)
                                .toList())
                        .firstOf(entry);
                if (entry instanceof ControlEntry ofAllKeys) {
                    stream(Stream.of(source, ofAllKeys).filter(Objects::nonNull).toList());
                    stream(Amendments.surveys(control, epoch));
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
        List<Load> extracts =
                entries.freshLoads().stream().filter(Load::isExtract).toList();
        entries.changes.stream()
                .filter(entry -> extracts.isEmpty() && entry instanceof ChangeEntry)
                .forEach(entry -> journal.add((ChangeEntry) entry));
        replay(extracts.isEmpty() ? List.of() : List.copyOf(entries.changes), extracts);
        epoch++;
    }

    /** Applies one change as a job would: from the stored bytes, and back to them. */
    private void stream(ChangeEntry entry) {
        journal.add(entry);
        Key key = tableSchema.keyOf(entry.row());
        KeyState own = state.computeIfAbsent(key, any -> new KeyState());
        Timeline timeline = new Timeline(key, Rules.of(control), own.head, own);
        timeline.apply(entry.time(), Change.of(entry), edit -> upsert(edit.before(), edit.after()));
        own.head = timeline.save();
    }

    private void stream(List<ControlEntry> entries) {
        ControlEntries before = control;
        control = control.with(entries);
        for (Truncate truncate : control.truncatesToApplySince(before)) {
            state.forEach((key, own) -> {
                Timeline timeline = new Timeline(key, Rules.of(control), own.head, own);
                if (timeline.truncate(truncate, edit -> upsert(edit.before(), edit.after()))) {
                    own.head = timeline.save();
                }
            });
        }
    }

    /** Takes an upsert, which must name the row that it replaces exactly. */
    private void upsert(Version old, Version now) {
        Version subject = now == null ? old : now;
        Version found = rows.remove(List.of(subject.key(), subject.start()));
        if (found == null
                ? old != null
                : old == null || found.end() != old.end() || !Arrays.equals(found.row(), old.row())) {
            throw new AssertionError("An edit replaces " + old + ", but the table has " + found);
        }
        if (now != null) {
            rows.put(List.of(now.key(), now.start()), now);
        }
    }

    List<String> history() {
        VersionColumns columns = new VersionColumns(tableSchema);
        return rows.values().stream()
                .map(row -> columns.values(new VersionQuery.Row(row, Micros.NONE)).stream()
                        .limit(6)
                        .map(String::valueOf)
                        .collect(joining(" ")))
                .sorted()
                .toList();
    }

    int largestHead() {
        return state.values().stream().mapToInt(own -> own.head.length).max().orElse(0);
    }

    int largestPage() {
        return pages().max().orElse(0);
    }

    long stateBytes() {
        return pages().sum()
                + state.values().stream().mapToLong(own -> own.head.length).sum();
    }

    private IntStream pages() {
        return state.values().stream()
                .flatMap(own -> own.pages.values().stream())
                .mapToInt(page -> page.length);
    }

    private void replay(List<JournalEntry> listed, List<Load> extracts) {
        state.clear();
        try (Replayer replayer = new Replayer(control, extracts, Sorter.Budget.small())) {
            Stream.concat(journal.stream(), listed.stream())
                    .forEach(entry -> replayer.add(tableSchema.keyOf(entry.row()), entry));
            rows.values().forEach(row -> replayer.add(new ReplayInput.Stored(row, true, 0, 0)));
            replayer.replay(new ReplayOutput() {
                @Override
                public void differs(ReplayInput.Stored old, Version now) {
                    upsert(old == null ? null : old.version(), now);
                }

                @Override
                public void journal(Decoded entry) {
                    journal.add((ChangeEntry) entry);
                }

                @Override
                public void finished(Key key, Timeline timeline, MemoryPages pages) {
                    KeyState own = state.computeIfAbsent(key, any -> new KeyState());
                    own.head = timeline.save();
                    own.pages.putAll(pages.pages());
                }
            });
        }
    }

    private Origin origin(int load) {
        return new Origin(epoch, load, "source", 0, position++, 0);
    }
}
