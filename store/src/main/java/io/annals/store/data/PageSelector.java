package io.annals.store.data;

import io.annals.core.row.Cells;
import io.annals.core.row.RowBuilder;
import io.annals.store.parquet.CellReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.iceberg.shaded.org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType;

/** Finds the rows of a row group that are in pages which pass some filters, by Parquet's page index. */
record PageSelector(ParquetFileReader file, List<ColumnFilter> filters) {
    RowRanges select(BlockMetaData group) throws IOException {
        RowRanges rows = RowRanges.createSingle(group.getRowCount());
        MessageType schema = file.getFileMetaData().getSchema();
        boolean indexed = isIndexed(group);
        for (ColumnFilter filter : filters) {
            for (ColumnChunkMetaData chunk : group.getColumns()) {
                PrimitiveType type = schema.getType(chunk.getPath().toArray()).asPrimitiveType();
                if (type.getId() == null
                        || type.getId().intValue() != filter.column().fieldId()) {
                    continue;
                } else if (!mayMatch(filter, chunk)) {
                    return RowRanges.EMPTY;
                }
                ColumnIndex pages = indexed ? file.readColumnIndex(chunk) : null;
                if (pages != null) {
                    PrimitiveIterator.OfInt wanted = matching(filter, type, pages);
                    RowRanges inPages = RowRanges.create(group.getRowCount(), wanted, file.readOffsetIndex(chunk));
                    rows = RowRanges.intersection(rows, inPages);
                }
            }
        }
        return rows;
    }

    static boolean isIndexed(BlockMetaData group) {
        return group.getColumns().stream().allMatch(chunk -> chunk.getOffsetIndexReference() != null);
    }

    private static boolean mayMatch(ColumnFilter filter, ColumnChunkMetaData chunk) {
        Statistics<?> all = chunk.getStatistics();
        PrimitiveType type = chunk.getPrimitiveType();
        return all.hasNonNullValue()
                ? overlaps(filter, type, ByteBuffer.wrap(all.getMinBytes()), ByteBuffer.wrap(all.getMaxBytes()))
                : all.getNumNulls() < chunk.getValueCount();
    }

    private static PrimitiveIterator.OfInt matching(ColumnFilter filter, PrimitiveType type, ColumnIndex pages) {
        List<Boolean> empty = pages.getNullPages();
        List<ByteBuffer> min = pages.getMinValues();
        List<ByteBuffer> max = pages.getMaxValues();
        return IntStream.range(0, empty.size())
                .filter(page -> !empty.get(page) && overlaps(filter, type, min.get(page), max.get(page)))
                .iterator();
    }

    private static boolean overlaps(ColumnFilter filter, PrimitiveType type, ByteBuffer min, ByteBuffer max) {
        return filter.overlaps().test(cell(filter, type, min), cell(filter, type, max));
    }

    /** Statistics are in Parquet's plain encoding. No filter is on a floating-point column. */
    private static Cells cell(ColumnFilter filter, PrimitiveType type, ByteBuffer bound) {
        ByteBuffer plain = bound.slice().order(ByteOrder.LITTLE_ENDIAN);
        RowBuilder row = new RowBuilder();
        switch (type.getPrimitiveTypeName()) {
            case BOOLEAN -> row.add(plain.get());
            case INT32 -> row.add(plain.getInt());
            case INT64 -> row.add(plain.getLong());
            default -> CellReader.addBytes(filter.column().type(), plain, row);
        }
        return Cells.at(row.build(), 0);
    }
}
