package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.UserException;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.debezium.ConnectPayloads;
import io.annals.connectors.formats.evolve.NewFields;
import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.RefusedRecordException;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.replay.Warning;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Turns one file into journal entries. Bad records become rejects; the caller decides what they mean. */
public final class FileDecoder {
    /**
     * What a file turned out to hold.
     *
     * @param present the columns that it has a field for
     * @param hasTime whether any record has the field that {@code time} names
     */
    public record Summary(long records, boolean hasHeader, Set<String> present, boolean hasTime, Set<Warning> warnings)
            implements Serializable {}

    /**
     * One record, in the forms that may be needed of it.
     *
     * @param keySlots those that can be read even if the others cannot, or null
     */
    private record Input(
            Supplier<@Nullable Object[]> slots,
            Supplier<byte[]> raw,
            Supplier<@Nullable Object> fields,
            @Nullable Supplier<@Nullable Object[]> keySlots,
            UnaryOperator<BadRecordException> explain) {}

    private final InputOptions options;
    private final TableSchema tableSchema;
    private final SourceFile file;
    private final LoadKind content;
    private final Origin origin;
    private final Consumer<Decoded> out;
    private final EntryDecoder entries;

    /** Whether the table has columns for a shape. */
    private final Predicate<RecordShape> held;

    private final Set<String> present = new TreeSet<>();
    private final Set<Warning> warnings = new HashSet<>();
    private final Scope scope;
    private final Map<String, @Nullable String> wantedFolders;

    /** The values of the file's folders, in the slots of those that are wanted. */
    private final @Nullable Object[] ofFolders;

    private @Nullable TableDecoder messages;
    private Stripe stripe = Stripe.WHOLE;
    private long seen;
    private long records;
    private boolean hasTime;

    /** The origin is that of the file's entries, but for their lines. */
    public FileDecoder(
            InputOptions options,
            TableSchema tableSchema,
            SourceFile file,
            LoadKind content,
            Origin origin,
            Consumer<Decoded> out) {
        this.options = options;
        this.tableSchema = tableSchema;
        this.file = file;
        this.content = content;
        this.origin = origin;
        this.out = out;
        Character decimalMark = file.kind().isGrid() ? options.files().csv().decimal() : null;
        RecordShape shape = options.addsColumns() && file.format() != FileKind.Format.JSON_LINES
                ? shapeOfHeader()
                : RecordShape.NONE;
        held = new NewFields(options, tableSchema)::holds;
        if (!held.test(shape)) {
            throw new UserException(file.name() + ": " + NewFields.tooMany().reason());
        }
        entries = new EntryDecoder(shape.bind(options, tableSchema), tableSchema, decimalMark, this::warn);
        if (content instanceof LoadKind.Versions versions) {
            versions.validity().forEach(entries::slot);
        }
        scope = content instanceof LoadKind.Extract extract ? Scope.parse(extract.scope()) : Scope.WHOLE;
        wantedFolders = new HashMap<>(file.folders());
        wantedFolders.keySet().removeIf(name -> !entries.fields().wants(name));
        ofFolders = wantedFolders.isEmpty() ? new Object[0] : entries.fields().read(wantedFolders);
    }

    private RecordShape shapeOfHeader() {
        try {
            return FileSurvey.shapeOfHeader(options, file, content);
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
    }

    /** The summary is of the stripe's records alone. */
    public Summary read(Stripe only) {
        stripe = only;
        return read();
    }

    public Summary read() {
        try {
            switch (file.format()) {
                case JSON_LINES -> readJson();
                case CSV, XLSX -> readGrid();
                case PARQUET -> readParquet();
            }
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
        return new Summary(records, file.format() != FileKind.Format.JSON_LINES, present, hasTime, warnings);
    }

    private void readJson() throws IOException {
        boolean events = FileSurvey.hasEvents(options, file, content);
        ConnectPayloads payloads = new ConnectPayloads(options, Payloads.JSON);
        JsonRecords.read(file, options.files().jsonRecords(), (line, bytes) -> {
            if (!events && !FileSurvey.hasSchema(payloads, bytes, content)) {
                decode(
                        line,
                        new Input(
                                () -> jsonSlots(bytes),
                                () -> bytes,
                                () -> JsonValues.parse(bytes),
                                null,
                                problem -> line == 1 ? explainFirstLine(problem) : problem));
            } else if (takesNext()) {
                messages().decode(new MessageDecoder.Message(null, bytes, origin.recordedAt()), origin.at(line), out);
            }
        });
    }

    private TableDecoder messages() {
        if (messages == null) {
            messages = new TableDecoder(
                    options,
                    tableSchema,
                    options.format().isDebezium() ? Payloads.JSON : new WithFolders(wantedFolders),
                    this::warn);
            options.columns().forEach(column -> present.add(column.name()));
        }
        return messages;
    }

    /** A saved answer of an API may be all on one line. */
    private BadRecordException explainFirstLine(BadRecordException problem) {
        boolean mayBeAnswer =
                file.kind().ending().equals("json") && options.files().jsonRecords() == null;
        return (mayBeAnswer ? JsonRecords.likelyPath(file) : Optional.<String>empty())
                .map(path -> " If the records are inside it, set 'json: {records: " + path + "}'.")
                .map(advice -> new BadRecordException(problem.reason() + advice, problem.withoutValues() + advice))
                .orElse(problem);
    }

    private @Nullable Object[] jsonSlots(byte[] line) {
        if (line.length > Limits.MAX_RECORD_BYTES) {
            throw Limits.tooLarge();
        } else if (options.addsColumns() && !held.test(FileSurvey.shapeOfLine(options, line, content))) {
            throw NewFields.tooMany();
        }
        return entries.fields().readJson(line);
    }

    private void readGrid() throws IOException {
        try (Grid grid = Grid.open(file, options.files())) {
            Grid.Header header =
                    grid.findHeader(options.addsColumns() ? name -> !name.isBlank() : entries.fields()::wants);
            if (header == null) {
                return;
            }
            List<String> names = header.names();
            checkHeader(names, header.line() == 0 ? "csv.header" : file.name() + ":" + header.line());
            int keyCells = leadingKeyCells(names);
            grid.read(
                    header,
                    row -> decode(
                            row.line(),
                            new Input(
                                    () -> entries.fields().read(names, grid.cells(header, row)),
                                    () -> row.text(header),
                                    () -> Grid.byName(names, grid.cells(header, row)),
                                    () -> entries.fields().read(Grid.byName(names.subList(0, keyCells), row.cells())),
                                    problem -> Grid.explain(row, problem))));
        }
    }

    /** How many of a header's first names are the key's. Only those cells are sure to be in their places in a row of the wrong length. */
    private int leadingKeyCells(List<String> names) {
        List<Integer> key = tableSchema.keyNames().stream().map(entries::slot).toList();
        return (int) names.stream()
                .takeWhile(name -> {
                    Object[] slots = entries.fields().readHeader(List.of(name));
                    return key.stream().anyMatch(slot -> slots[slot] != Fields.ABSENT);
                })
                .count();
    }

    private void readParquet() throws IOException {
        ParquetRecords.read(
                file,
                entries.fields()::wants,
                names -> checkHeader(names, file.name()),
                (number, record) -> decode(
                        number,
                        new Input(
                                () -> entries.fields().read(record),
                                () -> record.toString().getBytes(UTF_8),
                                () -> record,
                                null,
                                problem -> problem)));
        // Parquet is not read from start to end, so its hash cannot be checked on the way.
        file.hashed();
    }

    /** Refuses at once a file whose every row would be bad for want of a field. */
    private void checkHeader(List<String> names, String place) {
        Object[] slots;
        try {
            slots = withFolders(entries.fields().readHeader(names));
        } catch (BadRecordException e) {
            throw new UserException(place + ": " + e.reason());
        } catch (RefusedRecordException e) {
            throw e.at(place);
        }
        entries.notePresent(slots, present);
        if (options.addsColumns()) {
            entries.noteLacking(slots);
        }
        List<String> needed = new ArrayList<>(
                tableSchema.keyColumns().stream().map(NestedField::name).toList());
        if (content instanceof LoadKind.Versions versions) {
            needed.addAll(List.of(versions.from(), versions.to()));
        } else if ((content instanceof LoadKind.Changes
                        || (content instanceof LoadKind.Extract && options.hasOwnTimes()))
                && options.time() != null) {
            needed.add(options.time());
        }
        for (String field : content instanceof LoadKind.Changes || content instanceof LoadKind.ChangesAt
                ? options.deleteWhen().keySet()
                : Set.<String>of()) {
            if (slots[entries.slot(field)] == Fields.ABSENT) {
                warn(new Warning(
                        "no row is a delete where a file lacks the field of 'delete-when'",
                        field + " in " + file.name()));
            }
        }
        needed.removeIf(field -> slots[entries.slot(field)] != Fields.ABSENT);
        if (!needed.isEmpty()) {
            throw new MissingColumnException(
                    place + ": there is no column " + String.join(" or ", needed)
                            + (options.privacy().isEmpty() ? ", only " + String.join(", ", names) : "") + ".",
                    wayOut());
        }
    }

    private String wayOut() {
        if (content instanceof LoadKind.Versions) {
            return "Name the validity columns with --from-column and --to-column.";
        }
        return "If it has another name here, list both in its 'from'"
                + (file.kind().isGrid() ? "; if the file has no header, set csv.header" : "")
                + (content instanceof LoadKind.Extract
                        ? "; if all its rows have one value, put the file in a folder named COLUMN=VALUE"
                        : "")
                + (content instanceof LoadKind.Changes
                        ? "; if it has no times, add --extract TIME or --at TIME."
                        : ".");
    }

    private boolean takesNext() {
        boolean own = stripe.has(seen++);
        records += own ? 1 : 0;
        return own;
    }

    private void decode(long line, Input input) {
        if (!takesNext()) {
            return;
        }
        Origin at = origin.at(line);
        Object[] slots = null;
        List<Decoded> decoded;
        try {
            slots = withFolders(input.slots.get());
            if (present.size()
                    < tableSchema.columns().size()
                            - tableSchema.tracking().dropped().size()) {
                entries.notePresent(slots, present);
            }
            hasTime = hasTime || entries.hasTime(slots);
            decoded = decode(slots, at);
        } catch (BadRecordException e) {
            decoded = reject(slots, at, input, e);
        } catch (RefusedRecordException e) {
            throw e.at(at.place());
        }
        decoded.forEach(out);
    }

    /** An extract says nothing of the key of a bad row. */
    private List<Decoded> reject(
            @Nullable Object @Nullable [] slots, Origin at, Input input, BadRecordException problem) {
        Object[] known;
        try {
            known = slots == null && input.keySlots != null ? withFolders(input.keySlots.get()) : slots;
        } catch (BadRecordException e) {
            known = null;
        }
        BadRecordException explained = input.explain.apply(problem);
        Decoded.Reject reject = entries.reject(known, at, explained, input.raw.get(), input.fields);
        byte[] key = reject.row();
        return content instanceof LoadKind.Extract extract && key != null && scope.contains(tableSchema.keyOf(key))
                ? List.of(reject, ChangeEntry.of(ChangeEntry.Kind.EXTRACT_GAP, at, extract.time(), key))
                : List.of(reject);
    }

    /** A field of the record's own wins over a folder's. */
    private @Nullable Object[] withFolders(@Nullable Object[] slots) {
        for (int slot = 0; slot < ofFolders.length; slot++) {
            slots[slot] = slots[slot] == Fields.ABSENT ? ofFolders[slot] : slots[slot];
        }
        return slots;
    }

    private List<Decoded> decode(@Nullable Object[] slots, Origin at) {
        if (content instanceof LoadKind.Versions versions) {
            return entries.version(slots, at, versions.from(), versions.to());
        } else if (content instanceof LoadKind.Extract extract) {
            ChangeEntry row = entries.extracted(slots, at, extract.time());
            if (row != null && !scope.isWhole() && !scope.contains(tableSchema.keyOf(row.row()))) {
                String outside = " is outside the scope, " + tableSchema.describe(scope.values()) + ". Check --scope.";
                throw new BadRecordException(
                        "the row of "
                                + tableSchema.describe(scope.around(tableSchema.keyOf(row.row()))
                                        .values()) + outside,
                        "the row" + outside);
            }
            return row == null ? List.of() : List.of(row);
        } else if (content instanceof LoadKind.ChangesAt dated) {
            return List.of(entries.changeAt(slots, at, dated.time()));
        }
        return List.of(entries.change(slots, at, origin.recordedAt()));
    }

    private void warn(Warning warning) {
        if (warnings.size() < Warning.MAX_COUNT) {
            warnings.add(warning);
        }
    }
}
