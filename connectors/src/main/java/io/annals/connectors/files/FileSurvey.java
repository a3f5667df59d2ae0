package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.annals.connectors.UserException;
import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.debezium.ConnectPayloads;
import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.evolve.RecordShapes;
import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Micros;
import io.annals.core.row.Names;
import io.annals.core.row.TableSchema;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** What must be known of a file before it is loaded: the shapes of its records, where the table adds columns, and its truncates. */
public final class FileSurvey {
    private static final Pattern TRUNCATE = Pattern.compile("\"op\"\\s*:\\s*\"t\"");

    /** Only where names are data does a file have more. */
    private static final int MAX_SHAPES = 10_000;

    private final InputOptions options;
    private final SourceFile file;
    private final LoadKind content;

    /** Lines that look like truncates, by their numbers. */
    private final Map<Long, byte[]> candidates = new TreeMap<>();

    /** It reads the file only if there is something to learn. A bad record is left for the load to report. */
    public FileSurvey(InputOptions options, SourceFile file, LoadKind content, Consumer<RecordShape> out) {
        this.options = options;
        this.file = file;
        this.content = content;
        long time = content instanceof LoadKind.Extract extract
                ? extract.time()
                : content instanceof LoadKind.ChangesAt dated ? dated.time() : Micros.now();
        Consumer<RecordShape> shapes = shape -> out.accept(shape.at(time));
        try {
            if (file.format() == FileKind.Format.JSON_LINES
                    && options.addsColumns()
                    && content instanceof LoadKind.Extract) {
                readExtract(shapes);
            } else if (file.format() == FileKind.Format.JSON_LINES
                    && (options.addsColumns() || hasEvents(options, file, content))) {
                readLines(shapes);
            } else if (options.addsColumns()) {
                shapes.accept(shapeOfHeader(options, file, content));
            }
            if (options.addsColumns()) {
                shapes.accept(RecordShape.untyped(options, file.folders()));
            }
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
    }

    /** The origin is that of the file's entries, but for their lines. */
    public List<Truncate> truncates(TableSchema tableSchema, Origin origin) {
        List<Truncate> found = new ArrayList<>();
        if (!candidates.isEmpty()) {
            TableDecoder decoder = new TableDecoder(options, tableSchema, Payloads.JSON, warning -> {});
            candidates.forEach((line, bytes) -> decoder.decode(
                    new MessageDecoder.Message(null, bytes, origin.recordedAt()), origin.at(line), entry -> {
                        if (entry instanceof Truncate truncate) {
                            found.add(truncate);
                        }
                    }));
        }
        return found;
    }

    static boolean hasEvents(InputOptions options, SourceFile file, LoadKind content) {
        return options.format().isDebezium()
                && content instanceof LoadKind.Changes
                && file.format() == FileKind.Format.JSON_LINES;
    }

    /** Whether a line of a file without events is still read as a topic's record is, since it has a schema. */
    static boolean hasSchema(ConnectPayloads payloads, byte[] line, LoadKind content) {
        return content instanceof LoadKind.Changes && payloads.unwraps(line);
    }

    /** That of all rows of a file that is not JSON. */
    static RecordShape shapeOfHeader(InputOptions options, SourceFile file, LoadKind content) throws IOException {
        try {
            if (file.format() == FileKind.Format.PARQUET) {
                return RecordShape.typed(options, withoutValidity(ParquetRecords.allTypes(file), content));
            }
            Grid.Header header;
            try (Grid grid = Grid.open(file, options.files())) {
                header = grid.findHeader(name -> !name.isBlank());
            }
            Map<String, String> names = new LinkedHashMap<>();
            (header == null ? List.<String>of() : header.names()).forEach(name -> names.put(name, ""));
            RecordShape shape = RecordShape.untyped(options, withoutValidity(names, content));
            boolean whole = options.partial() == InputOptions.Partial.OFF || content instanceof LoadKind.Extract;
            return header != null && whole ? shape.asComplete() : shape;
        } catch (BadRecordException e) {
            throw new UserException(file.name() + ": " + e.reason());
        }
    }

    /** That of a line that is no event. */
    static RecordShape shapeOfLine(InputOptions options, byte[] line, LoadKind content) {
        return line.length <= Limits.MAX_RECORD_BYTES && JsonValues.parse(line) instanceof Map<?, ?> record
                ? RecordShape.untyped(options, withoutValidity(record, content))
                : RecordShape.NONE;
    }

    private static <K, V> Map<K, V> withoutValidity(Map<K, V> fields, LoadKind content) {
        if (content instanceof LoadKind.Versions versions) {
            fields.keySet()
                    .removeIf(name -> versions.validity().stream()
                            .anyMatch(own -> Names.fold(own).equals(Names.fold(String.valueOf(name)))));
        }
        return fields;
    }

    /** JSON writers often leave nulls out, so the fields of all of an extract's records together stand for its header. */
    private void readExtract(Consumer<RecordShape> shapes) throws IOException {
        Set<RecordShape> distinct = new LinkedHashSet<>();
        AtomicBoolean gathered = new AtomicBoolean(true);
        readLines(shape -> {
            if (distinct.add(shape) && distinct.size() > MAX_SHAPES) {
                gathered.set(false);
                distinct.forEach(shapes);
                distinct.clear();
            }
        });
        distinct.remove(RecordShape.NONE);
        if (gathered.get() && !distinct.isEmpty()) {
            shapes.accept(RecordShape.union(distinct).asComplete());
        }
        distinct.forEach(shapes);
    }

    private void readLines(Consumer<RecordShape> shapes) throws IOException {
        boolean events = hasEvents(options, file, content);
        RecordShapes ofEvents = new RecordShapes(options, Payloads.JSON);
        AtomicReference<RecordShape> last = new AtomicReference<>(RecordShape.NONE);
        JsonRecords.read(file, options.files().jsonRecords(), (line, bytes) -> {
            if (events && TRUNCATE.matcher(new String(bytes, ISO_8859_1)).find()) {
                candidates.put(line, bytes);
            }
            try {
                RecordShape shape = !options.addsColumns()
                        ? RecordShape.NONE
                        : events || hasSchema(ofEvents.payloads(), bytes, content)
                                ? ofEvents.of(new MessageDecoder.Message(null, bytes, Micros.NONE))
                                : shapeOfLine(options, bytes, content);
                if (!last.getAndSet(shape).equals(shape)) {
                    shapes.accept(shape);
                }
            } catch (BadRecordException e) {
                // The load reports it.
            }
        });
    }
}
