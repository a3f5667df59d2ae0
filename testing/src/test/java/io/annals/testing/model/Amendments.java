package io.annals.testing.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.RecordExpressions;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.source.SourceTables;
import io.annals.core.erasure.ColumnErasures;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasure;
import io.annals.core.journal.Expiry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Retraction;
import io.annals.core.journal.SnapshotSurvey;
import io.annals.core.journal.Truncate;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.Casts;
import io.annals.testing.rig.Specs;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The entries that the product's decoders make of a load, a retraction or an erasure of a column. */
public final class Amendments {
    /** The note of the load or the retraction, and any truncates and tables of the source that the load has. */
    public final List<ControlEntry> control = new ArrayList<>();
    /** The rows of the load. */
    public final List<Decoded> changes = new ArrayList<>();

    private final long epoch;
    private long position;

    /** The control entries and the changes are those of the journal so far. */
    public Amendments(Shape shape, ControlEntries before, List<ChangeEntry> journal, long epoch, Step step) {
        this.epoch = epoch;
        TableSchema tableSchema = before.tableSchema();
        int number = before.loads().size() + 1;
        Step.LoadExtract extract = step instanceof Step.LoadExtract given ? given : null;
        long time = extract == null ? Micros.NONE : Micros.of(Fact.instant(extract.time()));
        boolean ownTime = extract != null && extract.ownTime();
        String scope =
                extract == null || extract.scope() == null ? null : new Scope(Key.of(row(extract.scope()))).hex();
        InputOptions options = Specs.table(
                        shape.settings(isTextual(tableSchema)) + (ownTime ? ", extract-rows: own-time" : ""))
                .options();
        EntryDecoder decoder = new EntryDecoder(options, tableSchema, null, warning -> {});
        List.of("valid_from", "valid_to").forEach(decoder::fieldIndex);
        Function<String, Object[]> fields = line -> {
            Object[] values = decoder.fields().readJson(line.getBytes(UTF_8));
            decoder.expressions()
                    .compute(
                            values,
                            new RecordExpressions.Reading(
                                    InputOptions.Partial.OFF, false, RecordExpressions.Encoding.PLAIN));
            return values;
        };
        ControlEntry note = new Load(
                number,
                epoch,
                recordedAt(epoch),
                time,
                new Load.Details(
                        "",
                        List.of("file"),
                        "",
                        null,
                        0,
                        0,
                        scope,
                        ownTime,
                        null,
                        List.of(),
                        List.of(),
                        extract == null || extract.unsettledFrom() == null
                                ? null
                                : Micros.of(Fact.instant(extract.unsettledFrom()))));
        if (step instanceof Step.LoadOverride load) {
            TableDecoder messages = new TableDecoder(options, tableSchema, Payloads.JSON, warning -> {});
            load.facts()
                    .forEach(fact -> messages.decode(
                            new Message(null, fact.json(shape).getBytes(UTF_8), 0),
                            origin(number),
                            entry -> changes.add(((ChangeEntry) entry).asOverride())));
        } else if (step instanceof Step.LoadChanges load) {
            TableDecoder messages = new TableDecoder(options, tableSchema, Payloads.JSON, warning -> {});
            SourceTables sources = new SourceTables(List.of());
            load.facts()
                    .forEach(fact -> messages.decode(
                            new Message(null, fact.json(shape).getBytes(UTF_8), 0), origin(number), entry -> {
                                Optional.ofNullable(sources.firstOf(entry)).ifPresent(control::add);
                                if (entry instanceof ControlEntry ofAllKeys) {
                                    control.add(ofAllKeys);
                                } else {
                                    changes.add(entry);
                                }
                            }));
        } else if (extract != null) {
            extract.rows().forEach(row -> {
                Object[] values = fields.apply(Step.lines(List.of(row), 0).get(0));
                try {
                    Optional.ofNullable(decoder.extracted(values, origin(number), time))
                            .ifPresent(changes::add);
                } catch (BadRecordException e) {
                    changes.add(ChangeEntry.of(ChangeEntry.Kind.EXTRACT_GAP, origin(number), time, row(row.id())));
                }
            });
        } else if (step instanceof Step.LoadVersions versions) {
            Step.lines(versions.rows(), 0)
                    .forEach(line -> changes.addAll(
                            decoder.version(fields.apply(line), origin(number), "valid_from", "valid_to")));
        } else if (step instanceof Step.RetractLoad retract) {
            note = before.retractions().hasLoad(retract.number())
                    ? null
                    : new ControlEntry.LoadRetraction(origin(retract.number()));
        } else if (step instanceof Step.RetractKey retract) {
            note = retraction(
                    new Step.RetractSpan(retract.time(), retract.time() + 1, retract.id(), null, null),
                    before,
                    journal);
        } else if (step instanceof Step.RetractSpan span) {
            note = retraction(span, before, journal);
        } else if (step instanceof Step.Undo undo) {
            note = new ControlEntry.Undo(
                    origin(0), before.retractions().epochs().get(undo.number() - 1));
        } else if (step instanceof Step.Expire expire) {
            note = new Expiry(
                    origin(0), new Expiry.Details(Micros.of(Fact.instant(expire.hour())), null, List.of(), 0));
        } else if (step instanceof Step.EraseColumn erase) {
            Type type = tableSchema.struct().fieldType("b");
            RowBuilder value = new RowBuilder();
            CellCodec.write(type, Casts.cast(Types.IntegerType.get(), type, erase.b()), value);
            note = new Erasures(tableSchema)
                    .entries(
                            Set.of(Key.of(value.build())),
                            List.of(new Erasure.Field("b", List.of("b"), type.toString(), null, null)),
                            List.of(new Erasure.Field("a", List.of("a"), "string", null, null)),
                            origin(0))
                    .get(0);
        }
        Optional.ofNullable(note).ifPresent(control::add);
        ColumnErasures erased = ColumnErasures.of(before);
        changes.replaceAll(
                entry -> entry instanceof ChangeEntry change ? change.withRow(erased.apply(change.row())) : entry);
        control.addAll(surveys(before.with(control), epoch, recordedAt(epoch)));
    }

    /** When the command of an epoch is recorded, or a job's first entry. It is later than any time of a story. */
    public static long recordedAt(long epoch) {
        return Micros.of(Fact.instant(100_000)) + epoch * 1_000_000;
    }

    public static boolean isTextual(TableSchema tableSchema) {
        return tableSchema.struct().fieldType("b").equals(Types.StringType.get());
    }

    private Retraction retraction(Step.RetractSpan span, ControlEntries before, List<ChangeEntry> journal) {
        long from = Micros.of(Fact.instant(span.from()));
        long to = Micros.of(Fact.instant(span.to()));
        Retraction.Builder builder = new Retraction.Builder(before, 0);
        Stream<ChangeEntry> truncates = before.entries().stream()
                .flatMap(entry -> entry instanceof Truncate truncate && span.id() == null
                        ? Stream.of(truncate.ofAnyKey())
                        : Stream.empty());
        Stream.concat(journal.stream(), truncates)
                .filter(change -> from <= change.time()
                        && change.time() < to
                        && !change.kind().isExtracted()
                        && !change.isNote())
                .filter(change -> has(change, 0, span.id())
                        && has(change, 3, span.u())
                        && (span.column() == null || !change.isGone()))
                .forEach(builder::add);
        return builder.build(
                origin(0), from, to, Stream.ofNullable(span.column()).toList(), false);
    }

    private static boolean has(ChangeEntry change, int column, Integer value) {
        return value == null || Cells.at(change.row(), column).isSameAs(Cells.at(row(value), 0));
    }

    /** Surveys that let every snapshot end keys. The model has no guard against shrinking. */
    public static List<ControlEntry> surveys(ControlEntries control, long epoch, long recordedAt) {
        return control.snapshots().unsurveyed().stream()
                .<ControlEntry>map(snapshot ->
                        SnapshotSurvey.begin(snapshot, epoch, recordedAt, true).with(SnapshotSurvey.Counts.NONE, false))
                .toList();
    }

    public List<Load> freshLoads() {
        return control.stream()
                .filter(Load.class::isInstance)
                .map(Load.class::cast)
                .toList();
    }

    /** The row of a key alone. */
    public static byte[] row(int id) {
        RowBuilder row = new RowBuilder();
        row.add(id);
        return row.build();
    }

    private Origin origin(int load) {
        return new Origin(epoch, load, "file", 0, ++position, recordedAt(epoch));
    }
}
