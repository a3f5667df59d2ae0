package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.debezium.DebeziumDecoder;
import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.evolve.RecordShapes;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.Clock;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.TableSchema;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What must be known of a file before it is loaded: the shapes of its records, where the table adds columns, its truncates, and its snapshots' bounds. */
public final class FileSurvey {
    private static final Pattern CONTROL = Pattern.compile("\"(op\"\\s*:\\s*\"t\"|snapshot\"\\s*:\\s*\"(first|last))");
    /** A file has more shapes than this only if its fields' names are themselves data, such as ids. */
    private static final int MAX_SHAPES = 10_000;

    private final InputOptions options;
    private final RecordShapes shapes;
    /** The events that look like truncates or bounds, by their lines. */
    private final Map<Long, InputRecord> candidates = new TreeMap<>();
    /** The shapes that have not been handed over yet. */
    private final Set<RecordShape> distinct = new LinkedHashSet<>();

    private RecordShape last = RecordShape.NONE;
    private boolean tooManyShapes;
    private boolean hasReadableRecord;
    private List<String> names = List.of();

    /** What is wrong with the first record that could not be read, with its place. */
    private @Nullable String firstProblem;

    private final String fileName;

    /** Reads the file only if there is something to learn. A bad record is left for the load to report. */
    public FileSurvey(
            InputOptions options, List<String> key, SourceFile file, LoadKind content, Consumer<RecordShape> out) {
        this.options = options;
        this.shapes = shapes(options, file, content);
        this.fileName = file.name();
        long now = Clock.SYSTEM.micros();
        long time = content instanceof LoadKind.Extract extract
                ? extract.time()
                : content instanceof LoadKind.ChangesAt dated ? dated.time() : now;
        Consumer<RecordShape> dated = shape -> out.accept(shape.at(time));
        boolean extract = content instanceof LoadKind.Extract;
        boolean changeEvents = shapes.parser().readsEvents() && !extract;
        if (options.addsColumns() || changeEvents) {
            FileRecords.read(
                    file,
                    options.files(),
                    new ExpectedHeader(options, key, content, file),
                    shapes.parser(),
                    now,
                    new FileRecords.Visitor() {
                        @Override
                        public boolean header(FileRecords.Header header) {
                            names = header.names();
                            try {
                                dated.accept(shapeOf(
                                        header, shapes, extract || options.partial() == InputOptions.Partial.OFF));
                            } catch (BadRecordException e) {
                                throw new UserException(file.name() + ": " + e.reason());
                            }
                            return false;
                        }

                        @Override
                        public void record(long line, InputRecord record) {
                            if (changeEvents
                                    && CONTROL.matcher(new String(record.raw(), ISO_8859_1))
                                            .find()) {
                                candidates.put(line, record);
                            }
                            add(
                                    line,
                                    record,
                                    extract && !shapes.parser().readsEvents() ? shape -> gather(shape, dated) : dated);
                        }
                    });
        }
        // JSON writers often leave nulls out, so the union of an extract's records' fields stands for its header.
        distinct.remove(RecordShape.NONE);
        if (!tooManyShapes && !distinct.isEmpty()) {
            dated.accept(RecordShape.union(distinct).asComplete());
        }
        distinct.forEach(dated);
        distinct.clear();
        if (options.addsColumns()) {
            dated.accept(RecordShape.untyped(options, file.folders()));
        }
    }

    /** Why the file gives no field for a key. A header is not shown if a row with private values may have been taken for it. */
    public String whyNoKey(List<String> key) {
        if (names.isEmpty() && !hasReadableRecord) {
            return requireNonNullElse(firstProblem, fileName + " has no records, so the table's columns are unknown.");
        }
        String header = names.isEmpty() || !options.privacy().isEmpty()
                ? ""
                : " The header is " + ExpectedHeader.describe(names) + ".";
        return fileName + " has no field for the key, " + key + "." + header + " Check 'key'.";
    }

    /** The origin is that of the file's entries, but for their lines. */
    public List<ControlEntry> controlEntries(TableSchema tableSchema, Origin origin) {
        List<ControlEntry> found = new ArrayList<>();
        if (!candidates.isEmpty()) {
            TableDecoder decoder =
                    new TableDecoder(options, tableSchema, new Erasures(tableSchema), shapes, null, warning -> {});
            candidates.forEach((line, record) -> decoder.decode(record, origin.at(line), entry -> {
                if (entry instanceof ControlEntry control) {
                    found.add(control);
                }
            }));
        }
        return found;
    }

    /** JSON is read as a topic's records are, with events and schemas, if it is loaded as changes or is an extract that starts with an event. */
    static RecordShapes shapes(InputOptions options, SourceFile file, LoadKind content) {
        boolean messages = file.format() == FileKind.Format.JSON_LINES
                && (content instanceof LoadKind.Changes
                        || (content instanceof LoadKind.Extract && startsWithEvent(options, file)));
        return new RecordShapes(options, new MessageParser(options, Payloads.JSON, messages), content.validity());
    }

    private static boolean startsWithEvent(InputOptions options, SourceFile file) {
        try {
            return options.format().isDebezium()
                    && JsonRecords.first(file, options.files().jsonRecords())
                            .map(bytes -> new MessageParser(Payloads.JSON)
                                    .parse(new Message(null, bytes, 0))
                                    .value())
                            .filter(payload ->
                                    DebeziumDecoder.isEvent(payload) || DebeziumDecoder.isControlMessage(payload))
                            .isPresent();
        } catch (BadRecordException e) {
            return false;
        }
    }

    /** A column whose type the file's schema does not settle holds bytes. */
    static RecordShape shapeOf(FileRecords.Header header, RecordShapes shapes, boolean complete) {
        Map<String, String> fields = new LinkedHashMap<>();
        Map<String, String> types = header.types();
        header.names().forEach(name -> fields.put(name, types == null ? "" : types.getOrDefault(name, "BYTES")));
        return types == null ? shapes.untyped(fields, complete) : shapes.typed(fields);
    }

    private void add(long line, InputRecord record, Consumer<RecordShape> out) {
        try {
            RecordShape before = last;
            last = options.addsColumns() ? shapes.of(record) : last;
            hasReadableRecord = true;
            if (!before.equals(last)) {
                out.accept(last);
            }
        } catch (BadRecordException e) {
            // The load reports it, unless there is no other record from which to make the table.
            if (firstProblem == null) {
                firstProblem =
                        fileName + ":" + line + ": " + (options.privacy().isEmpty() ? e.reason() : e.withoutValues());
            }
        }
    }

    private void gather(RecordShape shape, Consumer<RecordShape> overflow) {
        if (distinct.add(shape) && distinct.size() > MAX_SHAPES) {
            tooManyShapes = true;
            distinct.forEach(overflow);
            distinct.clear();
        }
    }
}
