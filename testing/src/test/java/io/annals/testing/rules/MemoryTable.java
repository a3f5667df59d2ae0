package io.annals.testing.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.MessageDecoders;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.Pages;
import io.annals.core.timeline.RowValues;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.Replay;
import io.annals.job.batch.ReplayInput;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.VersionColumns;
import io.annals.job.stream.KeyedChange;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.rig.Specs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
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
    private final List<JournalEntry> journal = new ArrayList<>();
    private final Map<List<Object>, HistoryRow> rows = new HashMap<>();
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

    List<JournalEntry> decode(List<Fact> facts, int load) {
        MessageDecoder messages = MessageDecoders.create(spec.options(), tableSchema, Payloads.JSON, field -> {});
        List<JournalEntry> entries = new ArrayList<>();
        facts.forEach(fact -> messages.decode(
                new MessageDecoder.Message(null, fact.json(shape).getBytes(UTF_8), 0), origin(load), entries::add));
        assertThat(entries).allMatch(entry -> entry.kind().isChange());
        return entries;
    }

    void apply(Step step) {
        if (step instanceof Step.Send send) {
            decode(send.facts(), 0).forEach(this::stream);
            return;
        }
        epoch++;
        int number = control.loads().size() + 1;
        long time = step instanceof Step.LoadExtract extract ? Micros.of(Fact.instant(extract.time())) : Micros.NONE;
        Load load = new Load(number, epoch, 0, time, new Load.Details("", List.of("file"), "", 0, 0));
        EntryDecoder decoder = new EntryDecoder(spec.options(), tableSchema, null, field -> {});
        List.of("valid_from", "valid_to").forEach(decoder::slot);
        List<JournalEntry> listed = new ArrayList<>();
        JournalEntry note = load.entry();
        if (step instanceof Step.LoadChanges changes) {
            journal.addAll(decode(changes.facts(), number));
        } else if (step instanceof Step.LoadExtract extract) {
            Step.lines(extract.rows(), 0)
                    .forEach(line -> listed.add(
                            decoder.extracted(decoder.fields().readJson(line.getBytes(UTF_8)), origin(number), time)));
        } else if (step instanceof Step.LoadVersions versions) {
            Step.lines(versions.rows(), 0)
                    .forEach(line -> journal.addAll(decoder.version(
                            decoder.fields().readJson(line.getBytes(UTF_8)),
                            origin(number),
                            "valid_from",
                            "valid_to")));
        } else if (step instanceof Step.RetractLoad retract) {
            note = JournalEntry.trace(JournalEntry.Kind.RETRACTION, origin(retract.number()));
        } else if (step instanceof Step.RetractKey retract) {
            RowBuilder key = new RowBuilder();
            key.add(retract.id());
            note = JournalEntry.of(
                    JournalEntry.Kind.RETRACTION, origin(0), Micros.of(Fact.instant(retract.time())), key.build());
        }
        control = control.with(List.of(note));
        replay(listed, load.isExtract() ? List.of(load) : List.of());
        epoch++;
    }

    /** Applies one change as a job would: from the stored bytes, and back to them. */
    void stream(JournalEntry entry) {
        journal.add(entry);
        KeyedChange change = KeyedChange.of(entry, tableSchema);
        KeyState own = state.computeIfAbsent(change.key(), key -> new KeyState());
        Timeline timeline = new Timeline(RowValues.rules(tableSchema, control.extractTimes()), own.head, own);
        timeline.apply(
                change.time(),
                change.change(),
                edit -> upsert(row(change.key(), edit.before()), row(change.key(), edit.after())));
        own.head = timeline.save();
    }

    /** Takes an upsert, which must name the row that it replaces exactly. */
    void upsert(HistoryRow old, HistoryRow now) {
        HistoryRow subject = now == null ? old : now;
        HistoryRow found = rows.remove(List.of(subject.key(), subject.start()));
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
                .map(row -> columns.values(row).stream()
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
        List<ReplayInput> items = Stream.concat(
                        Stream.concat(journal.stream(), listed.stream())
                                .map(entry -> ReplayInput.of(entry, control))
                                .filter(Objects::nonNull),
                        rows.values().stream()
                                .map(row -> new ReplayInput.Present(new HistoryScan.Stored(row, true, 0, 0))))
                .sorted(Comparator.comparing(ReplayInput::key).thenComparing(ReplayInput::order))
                .toList();
        state.clear();
        Replay replay = new Replay(control, extracts, new Replay.Findings() {
            @Override
            public void differs(HistoryScan.Stored old, HistoryRow now) {
                upsert(old == null ? null : old.row(), now);
            }

            @Override
            public void journal(JournalEntry entry) {
                journal.add(entry);
            }

            @Override
            public void finished(Key key, Timeline timeline, Map<Long, byte[]> pages) {
                KeyState own = state.computeIfAbsent(key, any -> new KeyState());
                own.head = timeline.save();
                own.pages.putAll(pages);
            }
        });
        items.forEach(replay::accept);
        replay.finish();
    }

    private Origin origin(int load) {
        return new Origin(epoch, load, "source", 0, position++, 0);
    }

    private static HistoryRow row(Key key, Version version) {
        return version == null ? null : new HistoryRow(key, version.start(), version.end(), version.row());
    }
}
