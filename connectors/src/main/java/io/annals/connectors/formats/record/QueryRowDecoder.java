package io.annals.connectors.formats.record;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.FlinkValues;
import io.annals.core.Json;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.replay.Warning;
import io.annals.core.row.TableSchema;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Decodes the rows of a Flink query, of any kind, into entries. Bad ones become rejects. */
public final class QueryRowDecoder {
    private final InputOptions options;
    private final EntryDecoder entries;

    public QueryRowDecoder(InputOptions options, TableSchema tableSchema, Consumer<Warning> warnings) {
        this.options = options;
        this.entries = new EntryDecoder(options, tableSchema, null, warnings);
    }

    /** The fields that the table's settings name, and that rows with these columns lack. */
    public List<String> missing(List<String> columns) {
        Object[] slots = entries.fields().readHeader(columns);
        return Stream.concat(
                        options.columns().stream()
                                .filter(column -> !column.use().mayBeMissing())
                                .map(Column::from)
                                .filter(any -> options.partial() == InputOptions.Partial.OFF),
                        options.orderingFields())
                .filter(field -> slots[entries.slot(field)] == Fields.ABSENT)
                .distinct()
                .toList();
    }

    /** An update's row from before is the end of a version, which yields to the row from after at the same instant. */
    public Decoded decode(Row row, Origin origin) {
        boolean takenBack = row.getKind() == RowKind.DELETE || row.getKind() == RowKind.UPDATE_BEFORE;
        if (row.getKind() == RowKind.UPDATE_BEFORE && options.partial() != InputOptions.Partial.OFF) {
            throw new UserException(
                    "The query takes rows back to update them, which does not go with 'partial-updates'. Remove that setting.");
        }
        Object[] slots = null;
        try {
            slots = entries.fields().read((Map<?, ?>) requireNonNull(FlinkValues.raw(row)));
            ChangeEntry.Kind kind = switch (row.getKind()) {
                case INSERT, UPDATE_AFTER ->
                    entries.isDelete(slots) ? ChangeEntry.Kind.DELETE : ChangeEntry.Kind.CHANGE;
                case UPDATE_BEFORE -> ChangeEntry.Kind.VERSION_END;
                case DELETE -> ChangeEntry.Kind.DELETE;
            };
            ChangeEntry entry = entries.change(
                    kind, slots, origin, entries.time(slots), entries.sequence(slots), origin.recordedAt());
            return takenBack ? entry.asTakenBack() : entry;
        } catch (BadRecordException e) {
            if (takenBack && slots != null && !entries.hasTime(slots)) {
                throw new UserException("The query deletes a row without saying when: " + e.reason()
                        + " Take 'time' from a column that deletes have too, such as the source's commit time.");
            }
            return entries.reject(
                    slots,
                    origin,
                    e,
                    (row.getKind().shortString() + " " + Json.write(requireNonNull(FlinkValues.shown(row))))
                            .getBytes(UTF_8),
                    () -> FlinkValues.shown(row));
        }
    }
}
