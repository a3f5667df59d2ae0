package io.annals.store.data;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Ranges;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.util.ContentFileUtil;

/** The positions that some delete files remove from a data file. They may be millions, so a question about a few reads only their pages. */
record DeletedRows(Table table, DataFile file, List<DeleteFile> deletes) {
    private static final Schema POSITIONS = new Schema(MetadataColumns.DELETE_FILE_POS);

    /** One key's rows are next to each other, and seldom more than this. */
    private static final int NEARBY = 1000;

    BitSet all() {
        return read(List.of());
    }

    /** At least the deleted positions from {@code first} to {@code last}. */
    BitSet within(long first, long last) {
        return read(List.of(ColumnFilter.within(MetadataColumns.DELETE_FILE_POS, Ranges.of(first, last))));
    }

    /** Tells of rising positions whether each is deleted. It reads the deletes near the first, and the rest only if a later one is further on. */
    IntPredicate onDemand() {
        return new IntPredicate() {
            private BitSet dead = new BitSet();
            private long knownUpTo = -1;

            @Override
            public boolean test(int position) {
                if (position > knownUpTo) {
                    knownUpTo = knownUpTo < 0 ? (long) position + NEARBY : Long.MAX_VALUE;
                    dead = within(position, knownUpTo);
                }
                return dead.get(position);
            }
        };
    }

    private BitSet read(List<ColumnFilter> filters) {
        BitSet dead = new BitSet();
        List<DeleteFile> others = new ArrayList<>();
        for (DeleteFile each : deletes) {
            if (each.format() == FileFormat.PARQUET
                    && file.location().equals(ContentFileUtil.referencedDataFileLocation(each))) {
                DataFileReader.read(table, each, POSITIONS, filters, (row, any) -> {
                    dead.set(Math.toIntExact(CellCodec.number(Cells.at(row, 0))));
                });
            } else {
                others.add(each);
            }
        }
        if (!others.isEmpty()) {
            new BaseDeleteLoader(DataFileReader.io(table)::newInputFile, IcebergWorkers.SHARED)
                    .loadPositionDeletes(others, file.location())
                    .forEach(position -> dead.set(Math.toIntExact(position)));
        }
        return dead;
    }
}
