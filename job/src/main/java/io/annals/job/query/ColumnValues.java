package io.annals.job.query;

import io.annals.connectors.formats.record.Converters;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.NumberMarks;
import io.annals.connectors.formats.value.TimeReader;
import io.annals.core.problem.UsageException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.Spelling;
import io.annals.job.pipeline.TableSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;

/** The values that an option gives for some of a table's columns, as COLUMN=VALUE. They are compared as typed values. A masked column takes the plain value or its mask. */
public final class ColumnValues {
    private final NavigableMap<Integer, byte[]> cells = new TreeMap<>();
    private final List<String> texts = new ArrayList<>();

    /** {@code keyOnly} says whether only the key's columns may be named. */
    public ColumnValues(String option, TableSpec table, TableSchema schema, List<String> pairs, boolean keyOnly) {
        List<String> names = keyOnly
                ? schema.keyNames()
                : schema.columns().stream().map(NestedField::name).toList();
        Converters converters = new Converters(new TimeReader(table.options().times()), NumberMarks.NONE, field -> {});
        for (String pair : pairs) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2) {
                throw new UsageException(
                        option + " takes COLUMN=VALUE, such as " + option + " " + names.get(0) + "=" + pair + ".");
            }
            Column named = find(table, schema, parts[0])
                    .filter(column -> names.contains(column.name()))
                    .orElseThrow(() -> new UsageException(option + ": '" + parts[0] + "' is not "
                            + (keyOnly ? "part of the key" : "a column of " + table.name()) + ". "
                            + Spelling.hint(parts[0], names)));
            int index = schema.indexOf(named.name());
            Type type = schema.columns().get(index).type();
            if (cells.containsKey(index)) {
                throw new UsageException(option + " gives " + named.name() + " twice. Give one value at a time.");
            } else if (type.isNestedType()) {
                throw new UsageException(
                        option + ": " + named.name() + " is nested. Name a column that has a single value.");
            }
            try {
                boolean isMask = named.maskKey() != null && parts[1].matches("[0-9a-f]{64}");
                RowBuilder cell = new RowBuilder();
                CellCodec.write(
                        type,
                        isMask
                                ? parts[1]
                                : converters
                                        .of(named, type, table.options().privacy())
                                        .convert(parts[1]),
                        cell);
                cells.put(index, cell.build());
                texts.add(parts[1]);
            } catch (BadRecordException e) {
                throw new UsageException(option + " " + named.name() + ": "
                        + (e.kind() == BadRecordException.Kind.NOT_A_NUMBER ? e.withoutHint() : e).reason());
            }
        }
    }

    /** The column that a user means by its name or its field's. One that the pipeline file has dropped still has a past. */
    public static Optional<Column> find(TableSpec table, TableSchema schema, String name) {
        List<Column> columns = new ArrayList<>(table.options().columns());
        for (NestedField stored : schema.columns()) {
            if (columns.stream().noneMatch(column -> column.name().equals(stored.name()))) {
                ColumnSource source = ColumnSource.of(stored);
                columns.add(new Column(
                        stored.name(),
                        FlinkSchemaUtil.convert(stored.type()),
                        List.of(source.field()),
                        Column.Use.ADDED,
                        source.maskKey()));
            }
        }
        return Column.find(columns, name);
    }

    /** The columns that an option names, none of which may be part of the key. */
    public static List<Column> others(String option, TableSpec table, TableSchema schema, List<String> names) {
        List<Column> found = new ArrayList<>();
        for (String name : names) {
            Column column = find(table, schema, name.strip())
                    .orElseThrow(() ->
                            new UsageException(option + ": '" + name + "' is not a column of " + table.name() + ". "
                                    + Spelling.hint(
                                            name,
                                            schema.columns().stream()
                                                    .map(NestedField::name)
                                                    .toList())));
            if (schema.keyNames().contains(column.name())) {
                throw new UsageException(option + ": " + column.name() + " is part of the key of " + table.name()
                        + ". Leave " + option + " out to take the whole rows.");
            }
            // A table of format 2 may have further columns for the same field.
            ColumnSource source = ColumnSource.of(schema.struct().field(column.name()));
            schema.columns().stream()
                    .filter(source::isFieldOf)
                    .forEach(same -> found.add(find(table, schema, same.name()).orElseThrow()));
        }
        return found.stream()
                .distinct()
                .sorted(Comparator.comparing(Column::name))
                .toList();
    }

    public boolean isEmpty() {
        return cells.isEmpty();
    }

    /** The places of the columns in the table's rows, in their order. */
    public List<Integer> indexes() {
        return List.copyOf(cells.keySet());
    }

    /** The values as the user has written them. */
    public List<String> texts() {
        return texts;
    }

    /** The values of some columns, with null where none is given. */
    public Key of(List<Integer> indexes) {
        RowBuilder row = new RowBuilder();
        indexes.forEach(index -> row.add(Cells.at(cells.getOrDefault(index, new byte[0]), 0)));
        return Key.of(row.build());
    }

    /** Whether a row has all of the values. */
    public boolean areIn(byte[] row) {
        return cells.entrySet().stream()
                .allMatch(cell -> Cells.at(row, cell.getKey()).isSameAs(Cells.at(cell.getValue(), 0)));
    }
}
