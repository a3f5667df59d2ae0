package io.annals.core.erasure;

import io.annals.core.journal.Erasure;
import io.annals.core.row.Key;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * The keys or values of all erasures that have the same details, each known only by its hash. There may be millions, so it keeps just
 * the first half of each hash, in one open-addressed table of numbers.
 */
public final class ErasedValues implements Serializable {
    static final int HASH_BYTES = 32;
    private static final int PARTS = 256;

    private final Erasure.Details details;
    private final byte[] salt;

    /** Pairs of numbers, by a byte of the hash. The parts grow one at a time, so the whole is never held twice. */
    private final long[][] parts = new long[PARTS][8];

    private final int[] filled = new int[PARTS];

    ErasedValues(Erasure.Details details) {
        this.details = details;
        this.salt = HexFormat.of().parseHex(details.salt());
    }

    public Erasure.Details details() {
        return details;
    }

    /** The values are those of the erasure's fields, in its types. */
    public boolean contains(Key values) {
        ByteBuffer hash = ByteBuffer.wrap(hash(values));
        long high = hash.getLong();
        long low = hash.getLong();
        long[] part = parts[partOf(low)];
        return part[find(part, high, low)] != 0;
    }

    void add(Erasure entry) {
        ByteBuffer hashes = ByteBuffer.wrap(entry.hashes());
        for (int at = 0; at < hashes.limit(); at += HASH_BYTES) {
            add(hashes.getLong(at), hashes.getLong(at + Long.BYTES));
        }
    }

    byte[] hash(Key values) {
        return DigestUtils.updateDigest(DigestUtils.getSha256Digest(), salt).digest(values.bytes());
    }

    private void add(long high, long low) {
        int index = partOf(low);
        if (8L * ++filled[index] > 3L * parts[index].length) {
            long[] old = parts[index];
            parts[index] = new long[2 * old.length];
            for (int at = 0; at < old.length; at += 2) {
                if (old[at] != 0) {
                    put(parts[index], old[at], old[at + 1]);
                }
            }
        }
        put(parts[index], high, low);
    }

    private static void put(long[] part, long high, long low) {
        int at = find(part, high, low);
        part[at] = high | 1;
        part[at + 1] = low;
    }

    /** Where a hash is, or the free place where it would go. A taken place has the lowest bit of its first number set. */
    private static int find(long[] part, long high, long low) {
        int mask = part.length - 2;
        int at = (int) low & mask;
        while (part[at] != 0 && (part[at] != (high | 1) || part[at + 1] != low)) {
            at = (at + 2) & mask;
        }
        return at;
    }

    private static int partOf(long low) {
        return (int) (low >>> 56);
    }
}
