package io.annals.core.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import java.util.Comparator;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.MurmurHash3;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Finds out how many of the keys that an extract opens are keys that it ends, in another spelling: {@code a.example} for
 * {@code A.EXAMPLE}, or {@code 7} for {@code 007}. The two spellings are replayed by different tasks, so each keeps the keys with
 * the lowest hashes of their plain forms. These samples add up to one, which is exact for a small extract.
 */
public final class RespeltKeys implements Serializable {
    private static final int SAMPLE = 1024;
    private static final Pattern SPACES = Pattern.compile("[\\s\\p{Z}]+");
    private static final Pattern LEADING_ZEROS = Pattern.compile("(?<!\\d)0+(?=\\d)");

    /** The keys that have one plain form: how many are opened, one of those, and one that is ended. */
    public record Spellings(
            long count, @Nullable Key opened, @Nullable Key ended) implements Serializable {
        private Spellings and(Spellings more) {
            return new Spellings(
                    count + more.count, opened == null ? more.opened : opened, ended == null ? more.ended : ended);
        }
    }

    private final NavigableMap<Long, Spellings> sample = new TreeMap<>();
    private long opened;

    /** Whether a table's keys can be spelt in several ways. */
    static boolean appliesTo(TableSchema schema) {
        return schema.keyColumns().stream().anyMatch(RespeltKeys::isText);
    }

    void add(TableSchema schema, Key key, boolean opens) {
        opened += opens ? 1 : 0;
        add(hashOfPlainForm(schema, key), opens ? new Spellings(1, key, null) : new Spellings(0, null, key));
    }

    void add(RespeltKeys more) {
        opened += more.opened;
        more.sample.forEach(this::add);
    }

    /** About how many keys are opened in place of another spelling. */
    public long count() {
        long sampled = sample.values().stream().mapToLong(Spellings::count).sum();
        long respelt = respelt().mapToLong(Spellings::count).sum();
        return respelt == 0 ? 0 : Math.round((double) opened * respelt / sampled);
    }

    /** One such pair, if {@link #count} is not 0. */
    public Spellings example() {
        Comparator<Spellings> byEnded = Comparator.comparing(pair -> requireNonNull(pair.ended));
        return respelt().min(byEnded).orElseThrow();
    }

    private Stream<Spellings> respelt() {
        return sample.values().stream().filter(pair -> pair.opened != null && pair.ended != null);
    }

    private void add(long hash, Spellings spellings) {
        if (sample.size() < SAMPLE || hash <= sample.lastKey()) {
            sample.merge(hash, spellings, Spellings::and);
            if (sample.size() > SAMPLE) {
                sample.pollLastEntry();
            }
        }
    }

    private static long hashOfPlainForm(TableSchema schema, Key key) {
        RowBuilder plain = new RowBuilder();
        Cells cell = new Cells(key.row());
        for (NestedField column : schema.keyColumns()) {
            cell.next();
            if (isText(column)) {
                String text = SPACES.matcher(new String(cell.copy(), UTF_8)).replaceAll("");
                String unpadded = LEADING_ZEROS.matcher(text).replaceAll("");
                plain.add(unpadded.toUpperCase(Locale.ROOT).getBytes(UTF_8));
            } else {
                plain.add(cell);
            }
        }
        return MurmurHash3.hash128x64(plain.build())[0];
    }

    private static boolean isText(NestedField column) {
        return column.type().typeId() == Type.TypeID.STRING;
    }
}
