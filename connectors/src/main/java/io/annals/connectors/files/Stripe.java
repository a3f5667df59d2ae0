package io.annals.connectors.files;

import java.util.List;
import java.util.stream.IntStream;

/**
 * One task's share of a large file: runs of its records, in turn with the others. Each task reads the whole file, and so checks its hash and
 * knows its lines, but decodes only its own records, which is most of the work.
 */
public record Stripe(int index, int count) {
    public static final Stripe WHOLE = new Stripe(0, 1);

    /** With more stripes, each task would spend longer on reading the file than on decoding its share. */
    private static final int MAX_COUNT = 8;

    private static final int RUN = 64;

    /** Splits a large file into at most the wanted number of stripes. A Parquet file or a workbook is one stripe. */
    public static List<Stripe> of(SourceFile file, long wanted) {
        boolean sequential = file.format() != FileKind.Format.PARQUET && file.format() != FileKind.Format.XLSX;
        int count = sequential ? (int) Math.max(1, Math.min(Math.min(wanted, MAX_COUNT), file.rows() / RUN)) : 1;
        return IntStream.range(0, count)
                .mapToObj(index -> new Stripe(index, count))
                .toList();
    }

    /** Records count from 0. */
    boolean has(long record) {
        return record / RUN % count == index;
    }
}
