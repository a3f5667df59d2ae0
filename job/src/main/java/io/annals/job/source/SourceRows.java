package io.annals.job.source;

import io.annals.connectors.formats.value.RowDataValues;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.Schema;
import org.apache.iceberg.relocated.com.google.common.hash.Hasher;
import org.apache.iceberg.relocated.com.google.common.hash.Hashing;
import org.apache.iceberg.types.Types.NestedField;

/** Turns a history's rows, as cells of the {@link #projection}, into those of a Flink table. */
final class SourceRows implements Serializable {
    private final RowType type;
    private final TableSchema tableSchema;
    private final Schema projection;
    private final int arity;
    private final int[] keyFields;
    private final int startField;
    private final int knownFromField;
    private final int knownToField;

    SourceRows(SourceSchema schema, RowType type) {
        this.type = type;
        tableSchema = schema.tableSchema();
        projection = schema.projection(type);
        arity = type.getFieldCount() + (schema.mode() == SourceMode.TEMPORAL ? 1 : 0);
        keyFields =
                tableSchema.keyNames().stream().mapToInt(type::getFieldIndex).toArray();
        Validity validity = tableSchema.validity();
        startField = validity == null ? -1 : type.getFieldIndex(validity.from());
        List<NestedField> all = schema.columns();
        boolean known = schema.mode() == SourceMode.KNOWN;
        knownFromField = known ? type.getFieldIndex(all.get(all.size() - 2).name()) : -1;
        knownToField = known ? type.getFieldIndex(all.get(all.size() - 1).name()) : -1;
    }

    /** The stored columns to read. The declared ones come first. */
    Schema projection() {
        return projection;
    }

    GenericRowData row(byte[] cells) {
        GenericRowData row = new GenericRowData(arity);
        Cells cell = new Cells(cells);
        for (int field = 0; field < type.getFieldCount(); field++) {
            setNext(row, field, cell);
        }
        return row;
    }

    /** A row of the mode {@code known}. A period that has not ended has the history's open end. */
    GenericRowData known(byte[] cells, long from, long to) {
        GenericRowData row = row(cells);
        setTime(row, knownFromField, from);
        setTime(row, knownToField, to == Micros.NONE ? tableSchema.tracking().openEnd() : to);
        return row;
    }

    /** The delete of a version, which has only the key and the start. {@link Micros#NONE} leaves out the start too. */
    GenericRowData delete(Key key, long start) {
        GenericRowData row = new GenericRowData(RowKind.DELETE, arity);
        Cells cell = new Cells(key.row());
        for (int field : keyFields) {
            setNext(row, field, cell);
        }
        setTime(row, startField, start);
        return row;
    }

    /** A hash of the declared columns' values. It is part of savepoints. */
    long hash(byte[] cells) {
        Hasher hasher = Hashing.murmur3_128().newHasher();
        Cells cell = new Cells(cells);
        for (int field = 0; field < type.getFieldCount(); field++) {
            cell.next();
            hasher.putInt(cell.hasValue() ? cell.length() : -1).putBytes(cells, cell.offset(), cell.length());
        }
        return hasher.hash().asLong();
    }

    private void setNext(GenericRowData row, int field, Cells cell) {
        cell.next();
        Object stored = CellCodec.read(projection.columns().get(field).type(), cell);
        row.setField(field, RowDataValues.of(type.getTypeAt(field), stored));
    }

    private static void setTime(GenericRowData row, int field, long micros) {
        if (field >= 0 && micros != Micros.NONE) {
            row.setField(field, TimestampData.fromInstant(Micros.instant(micros)));
        }
    }
}
