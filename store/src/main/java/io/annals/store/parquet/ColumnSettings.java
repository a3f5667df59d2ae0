package io.annals.store.parquet;

import static org.apache.iceberg.util.PropertyUtil.propertyAsBoolean;
import static org.apache.iceberg.util.PropertyUtil.propertyAsInt;

import java.util.Map;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * What a table's properties say about one column's pages.
 *
 * @param dictionaryBytes 0 for no dictionary
 * @param bloomFilterBytes 0 for no filter
 */
record ColumnSettings(int pageBytes, int dictionaryBytes, boolean statistics, int bloomFilterBytes) {
    static ColumnSettings of(Map<String, String> properties, String column) {
        boolean numbered = propertyAsBoolean(
                properties, TableProperties.PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX + column, true);
        int pageBytes = propertyAsInt(
                properties, TableProperties.PARQUET_PAGE_SIZE_BYTES, TableProperties.PARQUET_PAGE_SIZE_BYTES_DEFAULT);
        int dictionaryBytes = !numbered
                ? 0
                : propertyAsInt(
                        properties,
                        TableProperties.PARQUET_DICT_SIZE_BYTES,
                        TableProperties.PARQUET_DICT_SIZE_BYTES_DEFAULT);
        boolean statistics =
                propertyAsBoolean(properties, TableProperties.PARQUET_COLUMN_STATS_ENABLED_PREFIX + column, true);
        return new ColumnSettings(pageBytes, dictionaryBytes, statistics, bloomFilterBytes(properties, column));
    }

    @Nullable
    BloomFilter newBloomFilter() {
        return bloomFilterBytes == 0 ? null : new BlockSplitBloomFilter(bloomFilterBytes, bloomFilterBytes);
    }

    private static int bloomFilterBytes(Map<String, String> properties, String column) {
        if (!propertyAsBoolean(
                properties, TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + column, false)) {
            return 0;
        }
        int max = propertyAsInt(
                properties,
                TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES,
                TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES_DEFAULT);
        long distinct = PropertyUtil.propertyAsLong(
                properties, TableProperties.PARQUET_BLOOM_FILTER_COLUMN_NDV_PREFIX + column, 0);
        double falsePositives = PropertyUtil.propertyAsDouble(
                properties,
                TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX + column,
                TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_DEFAULT);
        int wanted = distinct == 0 ? max : BlockSplitBloomFilter.optimalNumOfBits(distinct, falsePositives) / Byte.SIZE;
        // A filter's size is a power of two.
        return Integer.highestOneBit(Math.max(BlockSplitBloomFilter.LOWER_BOUND_BYTES, Math.min(max, 2 * wanted - 1)));
    }
}
