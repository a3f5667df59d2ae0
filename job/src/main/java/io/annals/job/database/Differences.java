package io.annals.job.database;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.formats.LoadKind;
import io.annals.core.bytes.Encoding;
import io.annals.core.bytes.Sorter;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.replay.Faults;
import io.annals.core.row.Cells;
import io.annals.core.row.JsonSpacing;
import io.annals.core.row.Key;
import io.annals.core.row.KeyCollector;
import io.annals.core.row.KeySelection;
import io.annals.core.row.TableSchema;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.KeyGroups;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** The keys whose rows in a database differ from those that their history has at the time of the read. They may be any number, and are kept on disk. */
final class Differences implements AutoCloseable {
    private static final int MAX_LISTED_KEYS = 100_000;
    private static final byte[] NO_ROW = {};

    /** A key's row in the database and in the history, each empty where there is none. */
    record Difference(Key key, byte[] source, byte[] history) {}

    /** Where an input to a comparison is from. */
    private enum Side {
        SOURCE,
        /** The database has a row for the key that the table cannot hold. */
        BAD,
        HISTORY,
        EARLIER
    }

    private record Input(Side side, Difference values) {
        private static final Side[] SIDES = Side.values();

        @SuppressWarnings("EnumOrdinal") // These bytes are only in temporary files.
        static final Encoding<Input> ENCODING = new Encoding<>(
                (input, out) -> {
                    out.writeByte(input.side.ordinal());
                    out.writeBytes(input.values.key.bytes());
                    out.writeBytes(input.values.source);
                    out.writeBytes(input.values.history);
                },
                in -> new Input(
                        SIDES[in.readByte()], new Difference(new Key(in.readBytes()), in.readBytes(), in.readBytes())));
    }

    private final TableSchema schema;
    private final List<String> spacedJson;
    private final Sorter<Input> found = new Sorter<>(Input.ENCODING);
    private final KeyCollector keys = new KeyCollector(MAX_LISTED_KEYS);
    private final Map<Side, Difference> ofKey = new EnumMap<>(Side.class);
    private final Faults faults = new Faults();
    private long count;
    private boolean sourceMoved;

    private Differences(TableSchema schema, List<String> spacedJson) {
        this.schema = schema;
        this.spacedJson = spacedJson;
    }

    /**
     * Compares a history with the rows of a read.
     *
     * @param erased the keys that the history is not meant to have
     * @param tables null if the history does not exist
     * @param rows null to look at the history again, for the rows of the earlier comparison
     * @param earlier null for the first comparison. A later one is of just its keys, and closes it.
     * @param hasMoved whether the history has gone on from an earlier difference, so that it is only a matter of timing
     */
    static Differences of(
            TableSchema schema,
            Erasures erased,
            @Nullable StoreSnapshot tables,
            long time,
            DatabaseRead.@Nullable Rows rows,
            @Nullable Differences earlier,
            BiPredicate<Difference, byte[]> hasMoved) {
        Differences result = new Differences(
                schema,
                rows == null
                        ? requireNonNull(earlier).spacedJson
                        : rows.spooled().spacedJson());
        KeySelection wanted = earlier == null ? KeySelection.ALL : earlier.keys.selection();
        try (earlier;
                Sorter<Input> inputs = new Sorter<>(Input.ENCODING, Sorter.Budget.ofHeap(0.25))) {
            Consumer<Input> add = input -> inputs.add(input.values.key.bytes(), input);
            if (earlier != null) {
                earlier.found.drain(add);
                result.faults.add(rows == null ? earlier.faults : new Faults());
            }
            if (rows != null) {
                result.decode(rows, time, erased, wanted, add);
            }
            if (tables != null) {
                tables.scanHistory(wanted, KeyGroups.ALL)
                        .readValidDuring(
                                time,
                                time,
                                row -> add.accept(new Input(
                                        Side.HISTORY,
                                        new Difference(
                                                row.version().key(),
                                                NO_ROW,
                                                row.version().row()))));
            }
            Runnable endKey = () -> result.endKey(earlier != null, rows != null, hasMoved);
            inputs.drain(input -> {
                if (!result.ofKey.isEmpty()
                        && !result.ofKey.values().iterator().next().key.equals(input.values.key)) {
                    endKey.run();
                }
                result.take(input);
            });
            endKey.run();
            return result;
        } catch (RuntimeException e) {
            result.close();
            throw e;
        }
    }

    long count() {
        return count;
    }

    KeySelection keys() {
        return keys.selection();
    }

    /** The database's rows that the table cannot hold. */
    Faults faults() {
        return faults;
    }

    /** Whether any of the keys has another row in the database than in the read before. */
    boolean hasSourceMoved() {
        return sourceMoved;
    }

    /** Gives each key with how it differs, once. */
    void drain(BiConsumer<String, String> out) {
        found.drain(input -> {
            Difference each = input.values;
            String how = each.source.length == 0
                    ? "not in the database"
                    : each.history.length == 0
                            ? "not in the history"
                            : String.join(", ", columns(each.source, each.history));
            out.accept(schema.describe(each.key), how);
        });
    }

    @Override
    public void close() {
        found.close();
    }

    private void decode(DatabaseRead.Rows rows, long time, Erasures erased, KeySelection wanted, Consumer<Input> out) {
        Origin origin = new Origin(0, 1, rows.file().name(), 0, 0, time);
        new FileDecoder(
                        rows.table().options(),
                        schema,
                        erased,
                        rows.file(),
                        new LoadKind.Extract(time),
                        origin,
                        entry -> {
                            if (entry instanceof Decoded.Reject reject) {
                                faults.add(reject.origin(), reject.reason());
                            } else if (entry instanceof ChangeEntry row) {
                                Key key = schema.keyOf(row.row());
                                if (wanted.contains(key)) {
                                    out.accept(new Input(
                                            row.kind().isGap() ? Side.BAD : Side.SOURCE,
                                            new Difference(key, row.row(), NO_ROW)));
                                }
                            }
                        })
                .read();
    }

    private void take(Input input) {
        Difference other = ofKey.put(input.side, input.values);
        if (other != null && input.side == Side.SOURCE && !Arrays.equals(other.source, input.values.source)) {
            throw new UserException("The database has different rows for " + schema.describe(other.key)
                    + ", so they cannot be compared with one history. Check 'key'.");
        }
    }

    private void endKey(boolean onlyEarlier, boolean readAgain, BiPredicate<Difference, byte[]> hasMoved) {
        Difference earlier = ofKey.get(Side.EARLIER);
        Difference source = ofKey.get(readAgain ? Side.SOURCE : Side.EARLIER);
        Difference history = ofKey.get(Side.HISTORY);
        boolean wanted = !ofKey.isEmpty() && !ofKey.containsKey(Side.BAD) && (earlier != null || !onlyEarlier);
        Key key = wanted ? ofKey.values().iterator().next().key : Key.NONE;
        ofKey.clear();
        Difference now = new Difference(
                key, source == null ? NO_ROW : source.source, history == null ? NO_ROW : history.history);
        boolean differs = (now.source.length == 0) != (now.history.length == 0)
                || !columns(now.source, now.history).isEmpty();
        if (wanted && differs && (earlier == null || !hasMoved.test(earlier, now.history))) {
            found.add(key.bytes(), new Input(Side.EARLIER, now));
            keys.add(key);
            count++;
            sourceMoved |= earlier != null && !Arrays.equals(earlier.source, now.source);
        }
    }

    /** An untracked column counts only where it follows the last change. One that the read has left out has nothing to compare. */
    private List<String> columns(byte[] source, byte[] history) {
        if (Arrays.equals(source, history)) {
            return List.of();
        }
        List<String> differing = new ArrayList<>();
        Cells given = new Cells(source);
        Cells stored = new Cells(history);
        for (NestedField column : schema.columns()) {
            given.next();
            stored.next();
            boolean counts = !given.isAbsent()
                    && !given.isDropped()
                    && (schema.tracking().latest()
                            || schema.tracking().tracked().contains(column.name()));
            boolean same = given.hasValue() == stored.hasValue()
                    && (!given.hasValue()
                            || given.isSameAs(stored)
                            || (spacedJson.contains(column.name())
                                    && Arrays.equals(given.copy(), JsonSpacing.compact(stored.copy()))));
            if (counts && !same) {
                differing.add(column.name());
            }
        }
        return differing;
    }
}
