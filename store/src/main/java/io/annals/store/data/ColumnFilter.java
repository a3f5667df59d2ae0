package io.annals.store.data;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Ranges;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Tells from a column's least and greatest value whether any value between them is wanted. A reader skips the files, row groups
 * and pages in which none is, or in which the column is all null. The rows that it does read may still include unwanted ones.
 */
public record ColumnFilter(NestedField column, BiPredicate<Cells, Cells> overlaps) {
    public static ColumnFilter notNull(NestedField column) {
        return new ColumnFilter(column, (min, max) -> true);
    }

    public static ColumnFilter within(NestedField column, Ranges ranges) {
        return new ColumnFilter(column, (min, max) -> ranges.overlaps(CellCodec.number(min), CellCodec.number(max)));
    }

    /** A filter for each of a key's columns whose values are known. {@code stored} has those columns as the files do. */
    public static List<ColumnFilter> ofKeys(StructType stored, TableSchema tableSchema, KeySelection keys) {
        List<ColumnFilter> filters = new ArrayList<>();
        List<String> names = tableSchema.keyNames();
        for (String name : names) {
            keys.values(names.indexOf(name)).ifPresent(values -> {
                NavigableSet<byte[]> sorted = new TreeSet<>(Arrays::compareUnsigned);
                sorted.addAll(values);
                filters.add(new ColumnFilter(stored.field(name), (min, max) -> {
                    byte[] next = sorted.ceiling(min.copy());
                    return next != null && Arrays.compareUnsigned(next, max.copy()) <= 0;
                }));
            });
        }
        return filters;
    }

    /** By the statistics in the manifest. Missing ones rule nothing out. */
    public boolean mayMatch(DataFile file) {
        Long nulls = statistic(file.nullValueCounts());
        ByteBuffer min = statistic(file.lowerBounds());
        ByteBuffer max = statistic(file.upperBounds());
        return (nulls == null || nulls < file.recordCount())
                && (min == null || max == null || overlaps.test(cell(min), cell(max)));
    }

    private <T> @Nullable T statistic(@Nullable Map<Integer, T> byColumn) {
        return byColumn == null ? null : byColumn.get(column.fieldId());
    }

    private Cells cell(ByteBuffer bound) {
        RowBuilder row = new RowBuilder();
        CellCodec.write(column.type(), Conversions.fromByteBuffer(column.type(), bound), row);
        return Cells.at(row.build(), 0);
    }
}
