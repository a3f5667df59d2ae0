package io.annals.core.row;

import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * The keys that have given values in some of their columns.
 *
 * @param values as a key, with null for each column that may have any value. No real key has a null.
 * @param salt null unless the scope is hidden, since its values were those of erased keys. Each value is then the SHA-256 of
 *     this text and the real one.
 */
public record Scope(Key values, @Nullable String salt) implements KeySelection {
    public static final Scope WHOLE = new Scope(Key.NONE);

    public Scope(Key values) {
        this(values, null);
    }

    /** Reads what {@link #hex} wrote. */
    public static Scope parse(@Nullable String hex) {
        if (hex == null) {
            return WHOLE;
        }
        int colon = hex.indexOf(':');
        Key values = new Key(HexFormat.of().parseHex(hex, colon + 1, hex.length()));
        return new Scope(values, colon < 0 ? null : hex.substring(0, colon));
    }

    /** The form in which it is stored; null for all keys. */
    public @Nullable String hex() {
        String prefix = salt == null ? "" : salt + ":";
        return isWhole() ? null : prefix + HexFormat.of().formatHex(values.bytes());
    }

    public boolean isHidden() {
        return salt != null;
    }

    /** The scope of the same keys, with its values hidden. */
    public Scope hidden(String withSalt) {
        return isHidden() || isWhole() ? this : new Scope(values, withSalt).around(values);
    }

    public boolean isWhole() {
        return values.bytes().length == 0;
    }

    @Override
    public boolean contains(Key key) {
        return isWhole() || around(key).equals(this);
    }

    @Override
    public Optional<List<byte[]>> values(int keyColumn) {
        Cells cell = Cells.at(values.row(), keyColumn);
        return cell.hasValue() && !isHidden() ? Optional.of(List.of(cell.copy())) : Optional.empty();
    }

    /** The scope that goes by the same columns, and holds a key. */
    public Scope around(Key key) {
        RowBuilder row = new RowBuilder();
        Cells own = new Cells(key.row());
        for (Cells given = new Cells(values.row()); given.hasNext(); ) {
            given.next();
            own.next();
            if (!given.hasValue()) {
                row.addNull();
            } else if (salt == null) {
                row.add(own);
            } else {
                row.add(DigestUtils.updateDigest(DigestUtils.getSha256Digest(), salt)
                        .digest(own.copy()));
            }
        }
        return new Scope(Key.of(row.build()), salt);
    }

    /** The places in the key of the columns for which the scope has a value. */
    public List<Integer> columns() {
        byte[] row = values.row();
        return IntStream.range(0, row.length)
                .filter(column -> Cells.at(row, column).hasValue())
                .boxed()
                .toList();
    }
}
