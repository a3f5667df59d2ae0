package io.annals.job.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.record.Converters;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.NumberMarks;
import io.annals.connectors.formats.value.TimeReader;
import io.annals.core.problem.UsageException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.Spelling;
import io.annals.job.pipeline.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;

/** The values that {@code --key} gives for some or all of a key's columns. They are compared as typed values. A masked column takes the plain value or its mask. */
public final class KeyFilter {
    private final TableSchema tableSchema;

    private final Map<Integer, byte[]> cells = new TreeMap<>();

    /** Reads the pairs of the form COLUMN=VALUE that an option gives. */
    public KeyFilter(String option, TableSpec table, TableSchema tableSchema, List<String> pairs) {
        this.tableSchema = tableSchema;
        List<String> names = tableSchema.keyNames();
        Converters converters = new Converters(new TimeReader(table.options().times()), NumberMarks.NONE, field -> {});
        for (String pair : pairs) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2) {
                throw new UsageException(
                        option + " takes COLUMN=VALUE, such as " + option + " " + names.get(0) + "=" + pair + ".");
            }
            Column declared = Column.find(
                            RecordShape.NONE.bind(table.options(), tableSchema).columns(), parts[0])
                    .filter(column -> names.contains(column.name()))
                    .orElseThrow(() -> new UsageException(
                            option + ": '" + parts[0] + "' is not part of the key. " + Spelling.hint(parts[0], names)));
            int index = names.indexOf(declared.name());
            NestedField column = tableSchema.keyColumns().get(index);
            try {
                boolean isMask = declared.maskKey() != null && parts[1].matches("[0-9a-f]{64}");
                Object value = isMask
                        ? parts[1]
                        : requireNonNull(converters
                                .of(declared, column.type(), table.options().privacy())
                                .convert(parts[1]));
                if (cells.containsKey(index)) {
                    throw new UsageException(option + " gives " + column.name() + " twice. Give one value at a time.");
                }
                RowBuilder cell = new RowBuilder();
                CellCodec.write(column.type(), value, cell);
                cells.put(index, cell.build());
            } catch (BadRecordException e) {
                throw new UsageException(option + " " + column.name() + ": "
                        + (e.kind() == BadRecordException.Kind.NOT_A_NUMBER ? e.withoutHint() : e).reason());
            }
        }
    }

    public boolean isWhole() {
        return cells.size() == tableSchema.keyColumns().size();
    }

    /** The one key that is meant. */
    public Key whole() {
        if (!isWhole()) {
            Stream<String> options = tableSchema.keyNames().stream().map(name -> "--key " + name + "=VALUE");
            throw new UsageException("This needs one whole key: " + options.collect(joining(" ")) + ".");
        }
        return scope().values();
    }

    /** The keys that have the given values: all keys, if none is given. */
    public Scope scope() {
        RowBuilder row = new RowBuilder();
        for (int column = 0; column < tableSchema.keyColumns().size(); column++) {
            row.add(Cells.at(cells.getOrDefault(column, new byte[0]), 0));
        }
        return new Scope(Key.of(row.build()));
    }
}
