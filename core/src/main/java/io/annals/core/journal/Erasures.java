package io.annals.core.journal;

import io.annals.core.row.Key;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * The keys that have been erased, each known only by the SHA-256 of a salt and its bytes. All of a table's share one salt.
 * There may be millions, so it keeps just the first half of each hash, in one open-addressed table of numbers.
 */
public final class Erasures {
    private static final int SALT_BYTES = 16;
    private static final int HASH_BYTES = 32;
    private static final int HASHES_AN_ENTRY = 2048;
    private static final int PARTS = 256;

    private final TableSchema tableSchema;
    private byte[] salt = new byte[SALT_BYTES];
    private long size;

    /** Pairs of numbers, by a byte of the hash. The parts grow one at a time, so the whole is never held twice. */
    private final long[][] parts = new long[PARTS][8];

    private final int[] filled = new int[PARTS];

    /** Starts with no erased keys, and a random salt. */
    public Erasures(TableSchema tableSchema) {
        this.tableSchema = tableSchema;
        new SecureRandom().nextBytes(salt);
    }

    /** Takes in an entry of the journal. */
    public void add(Erasure entry) {
        salt = size == 0 ? HexFormat.of().parseHex(entry.salt()) : salt;

        ByteBuffer hashes = ByteBuffer.wrap(entry.hashes());
        for (int at = 0; at < hashes.limit(); at += HASH_BYTES) {
            add(hashes.getLong(at), hashes.getLong(at + Long.BYTES));
            size++;
        }
    }

    public boolean covers(Key key) {
        if (size == 0) {
            return false;
        }
        ByteBuffer hash = ByteBuffer.wrap(hash(key));
        long high = hash.getLong();
        long low = hash.getLong();
        long[] part = parts[partOf(low)];
        return part[find(part, high, low)] != 0;
    }

    /** The entry, or only its origin if it is about a key that has been erased. */
    public Decoded censor(Decoded entry) {
        byte[] row = entry.row();
        return size > 0 && row != null && covers(tableSchema.keyOf(row)) ? new Decoded.Erased(entry.origin()) : entry;
    }

    /** A scope that holds the same keys as the given one, and does not show its values. */
    public Scope hide(Scope scope) {
        return scope.hidden(HexFormat.of().formatHex(salt));
    }

    /** Gives the entries that erase further keys. The hashes are sorted, since in the order of their keys they would be easier to guess. */
    public void entries(Collection<Key> keys, Origin origin, Consumer<Erasure> out) {
        List<byte[]> hashes = new ArrayList<>();
        keys.stream().filter(key -> !covers(key)).forEach(key -> hashes.add(hash(key)));
        hashes.sort(Arrays::compareUnsigned);
        for (int from = 0; from < hashes.size(); from += HASHES_AN_ENTRY) {
            List<byte[]> some = hashes.subList(from, Math.min(hashes.size(), from + HASHES_AN_ENTRY));
            ByteBuffer packed = ByteBuffer.allocate(some.size() * HASH_BYTES);
            some.forEach(packed::put);
            out.accept(new Erasure(origin, HexFormat.of().formatHex(salt), packed.array()));
        }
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

    private byte[] hash(Key key) {
        return DigestUtils.updateDigest(DigestUtils.getSha256Digest(), salt).digest(key.bytes());
    }
}
