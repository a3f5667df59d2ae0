package io.annals.store.parquet;

import io.annals.core.bytes.ByteCursor;
import java.io.IOException;
import java.util.Arrays;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesUtils;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.Encoding;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageWriter;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/**
 * One column of a row group. It only gathers a page's values, and encodes them in one go when the page ends. That takes a
 * fraction of the time of Parquet's own writer, which does every step for each value as it comes.
 */
final class ColumnBuffer {
    @SuppressWarnings("deprecation") // Pages of Parquet's first version, which every engine reads, have this one.
    static final Encoding DICTIONARY = Encoding.PLAIN_DICTIONARY;

    private static final int LEVEL_BITS = 16;

    private final ColumnDescriptor column;
    private final ColumnSettings settings;
    private final PageWriter out;
    private final PlainValues values;
    private final ChunkDictionary dictionary;
    private final @Nullable BloomFilter bloomFilter;
    private boolean numbered;

    /** For each run of equal levels, both levels and how many entries the page had before it. */
    private int[] runs = new int[8];

    private int runInts;
    private int levels = -1;
    private int entries;
    private long firstRow;

    ColumnBuffer(ColumnDescriptor column, ColumnSettings settings, PageWriter out) {
        this.column = column;
        this.settings = settings;
        this.out = out;
        values = new PlainValues(PlainValues.widthOf(column.getPrimitiveType()));
        dictionary = new ChunkDictionary(values.width(), settings.dictionaryBytes());
        numbered = settings.dictionaryBytes() > 0 && !isBoolean();
        bloomFilter = isBoolean() ? null : settings.newBloomFilter();
    }

    /** Adds an entry, and returns the values to which the caller must add the entry's value, unless that is null. */
    PlainValues add(int repetition, int definition) {
        int both = repetition << LEVEL_BITS | definition;
        if (both != levels) {
            startRun(both);
        }
        entries++;
        return values;
    }

    int pageBytes() {
        return values.size() + runInts * Integer.BYTES;
    }

    long bufferedBytes() {
        return pageBytes() + out.getMemSize();
    }

    /** Must be called between two rows, with the number of rows in the row group so far. */
    void endPage(long rows) throws IOException {
        if (entries == 0) {
            return;
        }
        int[] numbers = numbered && values.count() > 0 ? dictionary.number(values) : null;
        numbered &= numbers != null || values.count() == 0;
        BytesInput repetitions = levels(LEVEL_BITS, column.getMaxRepetitionLevel());
        BytesInput definitions = levels(0, column.getMaxDefinitionLevel());
        BytesInput page = BytesInput.concat(repetitions, definitions, numbers != null ? numbers(numbers) : plain());
        Encoding encoding = numbers != null ? DICTIONARY : Encoding.PLAIN;
        int pageRows = Math.toIntExact(rows - firstRow);
        out.writePage(page, entries, pageRows, statistics(numbers), Encoding.RLE, Encoding.RLE, encoding);
        for (int at = 0; bloomFilter != null && at < values.size(); at = values.end(at)) {
            // A filter hashes every type by its plain bytes.
            bloomFilter.insertHash(bloomFilter.hash(values.binary(at)));
        }
        values.clear(2 * settings.pageBytes());
        runInts = 0;
        levels = -1;
        entries = 0;
        firstRow = rows;
    }

    void endRowGroup(long rows, ColumnChunkPageWriteStore store) throws IOException {
        endPage(rows);
        dictionary.writeIfUsed(out);
        if (bloomFilter != null) {
            store.getBloomFilterWriter(column).writeBloomFilter(bloomFilter);
        }
    }

    private boolean isBoolean() {
        return column.getPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.BOOLEAN;
    }

    private void startRun(int both) {
        if (runInts == runs.length) {
            runs = Arrays.copyOf(runs, 2 * runInts);
        }
        runs[runInts++] = both;
        runs[runInts++] = entries;
        levels = both;
    }

    private Statistics<?> statistics(int @Nullable [] numbers) {
        if (!settings.statistics()) {
            return Statistics.noopStats(column.getPrimitiveType());
        }
        Statistics<?> statistics =
                PageStatistics.of(column.getPrimitiveType(), numbers == null ? values : dictionary.distinct());
        statistics.incrementNumNulls((long) entries - values.count());
        return statistics;
    }

    private BytesInput levels(int shift, int max) {
        if (max == 0) {
            return BytesInput.empty();
        }
        ByteCursor encoded = new ByteCursor();
        int mask = (1 << LEVEL_BITS) - 1;
        if (runInts == 2) {
            RunLengthWriter.writeRun(runs[0] >> shift & mask, entries, BytesUtils.getWidthFromMaxInt(max), encoded);
        } else {
            int[] each = new int[entries];
            for (int run = 0; run < runInts; run += 2) {
                Arrays.fill(
                        each, runs[run + 1], run + 2 < runInts ? runs[run + 3] : entries, runs[run] >> shift & mask);
            }
            RunLengthWriter.write(each, entries, BytesUtils.getWidthFromMaxInt(max), encoded);
        }
        return BytesInput.concat(BytesInput.fromInt(encoded.position()), written(encoded));
    }

    private BytesInput numbers(int[] numbers) {
        ByteCursor encoded = new ByteCursor();
        encoded.writeByte(dictionary.bitWidth());
        RunLengthWriter.write(numbers, values.count(), dictionary.bitWidth(), encoded);
        return written(encoded);
    }

    private BytesInput plain() {
        if (!isBoolean()) {
            return BytesInput.from(values.array(), 0, values.size());
        }
        byte[] packed = new byte[(values.count() + Byte.SIZE - 1) / Byte.SIZE];
        for (int i = 0; i < values.count(); i++) {
            packed[i / Byte.SIZE] |= (byte) (values.array()[i] << (i % Byte.SIZE));
        }
        return BytesInput.from(packed);
    }

    private static BytesInput written(ByteCursor bytes) {
        return BytesInput.from(bytes.array(), 0, bytes.position());
    }
}
