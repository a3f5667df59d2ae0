package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.Refusal;
import io.annals.connectors.formats.BadRecord;
import io.annals.connectors.formats.EntryDecoder;
import io.annals.connectors.formats.Fields;
import io.annals.connectors.formats.Messages;
import io.annals.connectors.formats.Payloads;
import io.annals.connectors.formats.Reading;
import io.annals.connectors.formats.Warning;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Origin;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Turns one file into journal entries. Bad records become rejects; the caller decides what they mean. */
public final class FileDecoder {
    /** What a file turned out to hold. {@code present}: the columns that it has a field for. */
    public record Summary(long records, boolean hasHeader, Set<String> present, Set<Warning> warnings)
            implements Serializable {}

    private final Reading reading;
    private final Layout layout;
    private final SourceFile file;
    private final Content content;
    private final Origin origin;
    private final Consumer<Entry> out;
    private final EntryDecoder entries;
    private final Set<String> present = new TreeSet<>();
    private final Set<Warning> warnings = new HashSet<>();
    private long records;

    /** The origin is that of the file's entries, but for their lines. */
    public FileDecoder(
            Reading reading, Layout layout, SourceFile file, Content content, Origin origin, Consumer<Entry> out) {
        this.reading = reading;
        this.layout = layout;
        this.file = file;
        this.content = content;
        this.origin = origin;
        this.out = out;
        Character decimalMark =
                file.format() == SourceFile.Format.CSV ? reading.csv().decimal() : null;
        entries = new EntryDecoder(reading, layout, decimalMark, this::warn);
        if (content instanceof Content.Versions versions) {
            entries.slot(versions.from());
            entries.slot(versions.to());
            Stream.ofNullable(layout.validity())
                    .flatMap(validity -> validity.names().stream())
                    .forEach(entries::slot);
        }
    }

    public Summary read() {
        try {
            switch (file.format()) {
                case JSON_LINES -> readJson();
                case CSV -> readCsv();
                case PARQUET -> readParquet();
            }
        } catch (IOException | UncheckedIOException e) {
            throw file.unreadable(e);
        }
        return new Summary(records, file.format() != SourceFile.Format.JSON_LINES, present, warnings);
    }

    private void readJson() throws IOException {
        if (!reading.format().isDebezium() || !(content instanceof Content.Changes)) {
            JsonLines.read(file, (line, bytes) -> decode(line, () -> jsonSlots(bytes), () -> bytes));
            return;
        }
        Messages events = Messages.of(reading, layout, Payloads.JSON, this::warn);
        reading.columns().forEach(column -> present.add(column.name()));
        JsonLines.read(file, (line, bytes) -> {
            records++;
            events.decode(new Messages.Message(null, bytes, origin.recordedAt()), origin.at(line), out);
        });
    }

    private @Nullable Object[] jsonSlots(byte[] line) {
        if (line.length > Reading.MOST_BYTES) {
            throw EntryDecoder.tooLarge();
        }
        return entries.fields().readJson(line);
    }

    private void readCsv() throws IOException {
        CsvRows csv = new CsvRows(file, reading.csv());
        CsvRows.Header header = csv.findHeader(entries.fields()::wants);
        if (header == null) {
            return;
        }
        checkHeader(header.names(), file.name() + ":" + header.line());
        csv.read(
                header,
                row -> decode(
                        row.line(),
                        () -> entries.fields().read(header.names(), csv.cells(header, row)),
                        () -> row.text(header)));
    }

    private void readParquet() throws IOException {
        ParquetRecords.read(
                file,
                entries.fields()::wants,
                names -> checkHeader(names, file.name()),
                (number, record) -> decode(
                        number,
                        () -> entries.fields().read(record),
                        () -> record.toString().getBytes(UTF_8)));
        // Parquet is not read from start to end, so its hash cannot be checked on the way.
        file.hashed();
    }

    /** Refuses at once a file whose every row would be bad for want of a field. */
    private void checkHeader(List<String> names, String place) {
        Object[] slots;
        try {
            slots = entries.fields().readHeader(names);
        } catch (BadRecord e) {
            throw new Refusal(place + ": " + e.reason());
        }
        List<String> needed = new ArrayList<>(
                layout.keyColumns().stream().map(NestedField::name).toList());
        if (content instanceof Content.Versions versions) {
            needed.addAll(List.of(versions.from(), versions.to()));
        } else if (content instanceof Content.Changes && reading.time() != null) {
            needed.add(reading.time());
        }
        for (String field :
                content instanceof Content.Changes ? reading.deleteWhen().keySet() : Set.<String>of()) {
            if (slots[entries.slot(field)] == Fields.ABSENT) {
                warn(new Warning(
                        "no row is a delete where a file lacks the field of 'delete-when'",
                        field + " in " + file.name()));
            }
        }
        needed.removeIf(field -> slots[entries.slot(field)] != Fields.ABSENT);
        if (!needed.isEmpty()) {
            throw new Refusal(place + ": there is no column " + String.join(" or ", needed) + ", only "
                    + String.join(", ", names) + ". " + wayOut());
        }
    }

    private String wayOut() {
        if (content instanceof Content.Versions) {
            return "Name the validity columns with --from-column and --to-column.";
        }
        return "Name another field with 'from' or 'time'"
                + (content instanceof Content.Changes ? ", or add --extract TIME if this is a full extract." : ".");
    }

    private void decode(long line, Supplier<@Nullable Object[]> fields, Supplier<byte[]> raw) {
        records++;
        Origin at = origin.at(line);
        Object[] slots = null;
        List<Entry> decoded;
        try {
            slots = fields.get();
            if (present.size() < reading.columns().size()) {
                entries.notePresent(slots, present);
            }
            decoded = decode(slots, at);
        } catch (BadRecord e) {
            decoded = List.of(entries.reject(slots, at, e.reason(), raw.get()));
        }
        decoded.forEach(out);
    }

    private List<Entry> decode(@Nullable Object[] slots, Origin at) {
        if (content instanceof Content.Versions versions) {
            return entries.version(slots, at, versions.from(), versions.to());
        } else if (content instanceof Content.Extract extract) {
            Entry row = entries.extracted(slots, at, extract.time());
            return row == null ? List.of() : List.of(row);
        }
        return List.of(entries.change(slots, at, origin.recordedAt()));
    }

    private void warn(Warning warning) {
        if (warnings.size() < Warning.MOST) {
            warnings.add(warning);
        }
    }
}
