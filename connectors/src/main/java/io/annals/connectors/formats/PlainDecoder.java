package io.annals.connectors.formats;

import io.annals.connectors.formats.debezium.DebeziumValues;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.ExtractRows;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.RecordDecoder;
import io.annals.connectors.formats.record.RecordExpressions;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.record.RowDecoder;
import io.annals.connectors.formats.value.Ascii;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.UnreadableValue;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.row.TableSchema;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Records that hold a row's fields directly: changes, the rows of an extract, or versions. A tombstone deletes its key, at its Kafka timestamp. */
final class PlainDecoder extends RecordDecoder {
    private final InputOptions options;
    private final TableSchema tableSchema;
    private final @Nullable FileInput file;
    private final LoadKind kind;
    private final @Nullable ExtractRows extract;
    private final RecordExpressions.Reading ofRows;
    private final RecordExpressions.Reading ofTypedRows;

    /** The fields that the key comes from. */
    private final List<Column> key;

    private final Map<Integer, Column> columns = new HashMap<>();
    private final DebeziumValues values;
    private final Fields keyFields = new Fields(field -> {});
    /** The wanted fields that the file's folders give, by field index. */
    private final @Nullable Object[] ofFolders;

    PlainDecoder(InputOptions options, TableSchema tableSchema, EntryDecoder entries, @Nullable FileInput file) {
        super(entries);
        this.options = options;
        this.tableSchema = tableSchema;
        this.file = file;
        kind = file == null ? new LoadKind.Changes() : file.kind;
        kind.validity().forEach(entries::fieldIndex);
        extract = file == null ? null : file.extractRows(entries, tableSchema);
        values = new DebeziumValues(options.debezium());
        options.columns().stream()
                .filter(column -> column.use() != Column.Use.OTHER_TYPE && column.expression() == null)
                .forEach(column -> columns.put(entries.fields().cellIndex(column), column));
        key = tableSchema.keyNames().stream()
                .flatMap(name -> Column.find(options.columns(), name).orElseThrow().inputs().stream())
                .distinct()
                .toList();
        InputOptions.Partial partial = kind instanceof LoadKind.Changes || kind instanceof LoadKind.ChangesAt
                ? options.partial()
                : InputOptions.Partial.OFF;
        ofRows = new RecordExpressions.Reading(
                partial, file != null && file.hasHeader, RecordExpressions.Encoding.PLAIN);
        ofTypedRows = new RecordExpressions.Reading(
                partial, options.format() != RecordFormat.JSON_CONFLUENT, this::flattened);
        key.forEach(column -> keyFields.alias(keyFields.fieldIndex(column.fields()), column.name()));
        Map<String, @Nullable String> folders = new HashMap<>(file == null ? Map.of() : file.folders);
        folders.keySet().removeIf(name -> !entries.fields().wants(name));
        ofFolders = folders.isEmpty() ? new Object[0] : entries.fields().read(folders);
    }

    /** Takes the fields that a row lacks from the file's folders. */
    @Nullable
    Object[] withFolders(@Nullable Object[] fields) {
        for (int fieldIndex = 0; fieldIndex < ofFolders.length; fieldIndex++) {
            fields[fieldIndex] = fields[fieldIndex] == Fields.ABSENT ? ofFolders[fieldIndex] : fields[fieldIndex];
        }
        return fields;
    }

    @Override
    protected List<Decoded> decode(InputRecord record, Origin origin) {
        if (record.isTombstone()) {
            return List.of(tombstone(record, origin));
        }
        Object[] fields = withFolders(record.fieldValues(entries.fields()));
        fieldValues = fields;
        boolean typed = record.schema() != null;
        if (!entries.expressions().isEmpty()) {
            entries.expressions().useSchema(record.schema(), false);
            entries.expressions().compute(fields, typed ? ofTypedRows : ofRows);
        }
        if (file != null) {
            note(file, fields);
        }
        if (typed) {
            columns.forEach(
                    (fieldIndex, column) -> fields[fieldIndex] = flattened(Ascii.raw(fields[fieldIndex]), column));
        }
        List<Decoded> decoded = entriesOf(fields, record, origin);
        if (!decoded.isEmpty() && decoded.get(0) instanceof ChangeEntry change && !change.isGone()) {
            record.checkIsData();
        }
        return decoded;
    }

    private List<Decoded> entriesOf(@Nullable Object[] fields, InputRecord record, Origin origin) {
        if (extract == null && entries.isSkipped(fields)) {
            return List.of(new Decoded.Skipped(origin));
        } else if (record instanceof QueryRow row) {
            return List.of(row.change(options, entries, fields, origin));
        } else if (kind instanceof LoadKind.Versions versions) {
            return entries.version(fields, origin, versions.from(), versions.to());
        } else if (extract != null) {
            return extract.of(fields, origin);
        } else if (kind instanceof LoadKind.ChangesAt dated) {
            return List.of(entries.changeAt(fields, origin, dated.time()));
        }
        ChangeEntry change = entries.change(fields, origin, record.timestamp());
        // JSON leaves out what is null, also where it has a schema in a registry.
        if (record.schema() != null && !change.isGone() && options.format() != RecordFormat.JSON_CONFLUENT) {
            entries.noteLacking(fields);
        }
        return List.of(change);
    }

    @Override
    protected List<Decoded> reject(
            @Nullable Object @Nullable [] fields, InputRecord record, Origin origin, BadRecordException problem) {
        Decoded reject = super.reject(fields == null ? leadingKey(record) : fields, record, origin, problem)
                .get(0);
        return extract == null ? List.of(reject) : extract.withGap(reject);
    }

    /** In a row of the wrong length, only the cells of a key that comes first are sure to be in their places. */
    private @Nullable Object @Nullable [] leadingKey(InputRecord record) {
        List<Integer> keyIndexes =
                key.stream().map(entries.fields()::fieldIndex).toList();
        Map<String, @Nullable Object> leading = new HashMap<>();
        try {
            Map<String, @Nullable Object> cells = record.uncheckedCells();
            for (Map.Entry<String, @Nullable Object> cell : cells.entrySet()) {
                Object[] filled = entries.fields().readHeader(List.of(cell.getKey()));
                if (keyIndexes.stream().allMatch(fieldIndex -> filled[fieldIndex] == Fields.ABSENT)) {
                    break;
                }
                leading.put(cell.getKey(), cell.getValue());
            }
            return cells.isEmpty() ? null : withKey(withFolders(entries.fields().read(leading)), true);
        } catch (BadRecordException e) {
            return null;
        }
    }

    private @Nullable Object[] withKey(@Nullable Object[] fields, boolean complete) {
        entries.expressions()
                .computeKey(
                        fields,
                        new RecordExpressions.Reading(
                                InputOptions.Partial.OFF, complete, RecordExpressions.Encoding.PLAIN));
        return fields;
    }

    private void note(FileInput input, @Nullable Object[] fields) {
        int dropped = tableSchema.tracking().dropped().size();
        if (input.present.size() < tableSchema.columns().size() - dropped) {
            entries.notePresent(fields, input.present);
        }
        input.hasTime = input.hasTime || entries.hasTime(fields);
    }

    private ChangeEntry tombstone(InputRecord record, Origin origin) {
        Object given = record.key();
        Map<String, @Nullable Object> fields = new HashMap<>();
        if (given == null) {
            throw new BadRecordException("the record has neither a key nor a value.");
        } else if (given instanceof Map<?, ?> named) {
            Object[] found = keyFields.read(named);
            key.forEach(column -> fields.put(column.from(), found[keyFields.fieldIndex(column.fields())]));
        } else if (key.size() == 1) {
            fields.put(key.get(0).from(), given);
        } else {
            throw new BadRecordException(
                    "the tombstone's key is one value, but the table's key comes from " + key.size() + " fields.");
        }
        entries.expressions().useSchema(null, false);
        fieldValues = withKey(entries.fields().read(fields), true);
        long time = EntryDecoder.kafkaTime(record.timestamp());
        return entries.change(ChangeEntry.Kind.DELETE, fieldValues, origin, time, ChangeEntry.NO_SEQUENCE, time);
    }

    /** A record with a schema may be a flattened Debezium event or a row of a database, with their placeholders and infinities. */
    private @Nullable Object flattened(@Nullable Object raw, Column column) {
        try {
            return raw == null || raw == Fields.ABSENT || raw == RowDecoder.UNCHANGED
                    ? raw
                    : values.isPlaceholder(raw) ? RowDecoder.UNCHANGED : values.of(raw, column, true, "");
        } catch (BadRecordException e) {
            // A delete does not need the value.
            return new UnreadableValue(e);
        }
    }
}
