package io.annals.store.parquet;

import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType;

/** Finds the least and the greatest of a page's values, in the order that Parquet has for their type. */
final class PageStatistics {
    private PageStatistics() {}

    static Statistics<?> of(PrimitiveType type, PlainValues values) {
        Statistics<?> statistics = Statistics.createStats(type);
        if (values.count() > 0) {
            switch (type.getPrimitiveTypeName()) {
                case INT32, INT64 -> addNumbers(values, statistics);
                case BINARY -> addBytes(values, statistics);
                default -> addEach(type, values, statistics);
            }
        }
        return statistics;
    }

    private static void addNumbers(PlainValues values, Statistics<?> to) {
        long min = Long.MAX_VALUE;
        long max = Long.MIN_VALUE;
        for (int at = 0; at < values.size(); at += values.width()) {
            long value = values.number(at);
            min = Math.min(min, value);
            max = Math.max(max, value);
        }
        if (values.width() == Long.BYTES) {
            to.updateStats(min);
            to.updateStats(max);
        } else {
            to.updateStats((int) min);
            to.updateStats((int) max);
        }
    }

    private static void addBytes(PlainValues values, Statistics<?> to) {
        int min = 0;
        int max = 0;
        long minPrefix = values.prefix(0);
        long maxPrefix = minPrefix;
        for (int at = values.end(0); at < values.size(); at = values.end(at)) {
            long prefix = values.prefix(at);
            if (prefix >= maxPrefix && values.compareUnsigned(at, max) > 0) {
                max = at;
                maxPrefix = prefix;
            } else if (prefix <= minPrefix && values.compareUnsigned(at, min) < 0) {
                min = at;
                minPrefix = prefix;
            }
        }
        to.updateStats(values.binary(min));
        to.updateStats(values.binary(max));
    }

    private static void addEach(PrimitiveType type, PlainValues values, Statistics<?> to) {
        for (int at = 0; at < values.size(); at += values.width()) {
            switch (type.getPrimitiveTypeName()) {
                case BOOLEAN -> to.updateStats(values.array()[at] != 0);
                case FLOAT -> to.updateStats(Float.intBitsToFloat((int) values.number(at)));
                case DOUBLE -> to.updateStats(Double.longBitsToDouble(values.number(at)));
                default -> to.updateStats(values.binary(at));
            }
        }
    }
}
