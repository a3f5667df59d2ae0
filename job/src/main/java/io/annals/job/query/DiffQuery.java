package io.annals.job.query;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Finds the keys whose tracked values differ between two times. */
public record DiffQuery(VersionQuery versions, TableSchema tableSchema, long from, long to) {
    /** What became of a key. */
    public enum Kind {
        ADDED,
        REMOVED,
        CHANGED;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * A key's versions before and after. Null stands for no version.
     *
     * @param columns the places of those that differ, or of all tracked ones of a key that was added or removed
     */
    public record Difference(
            BitSet columns,
            @Nullable Version before,
            @Nullable Version after) {
        public Kind kind() {
            return before == null ? Kind.ADDED : after == null ? Kind.REMOVED : Kind.CHANGED;
        }
    }

    /** Prints a row for each key, with its values before and after as two objects. */
    public void byKey(ResultWriter out) {
        out.columns(names("change", "before", "after"));
        read(
                difference -> out.row(row(
                        difference,
                        values(difference.before, difference.columns),
                        values(difference.after, difference.columns))),
                time -> {},
                columns -> {});
    }

    /** Prints a row for each value that differs, and at least one for each key. */
    public void byColumn(ResultWriter out) {
        out.columns(names("change", "column", "before", "after"));
        Consumer<Difference> print = difference -> {
            Map<String, @Nullable Object> before =
                    requireNonNullElse(values(difference.before, difference.columns), Map.of());
            Map<String, @Nullable Object> after =
                    requireNonNullElse(values(difference.after, difference.columns), Map.of());
            List<String> valued = difference.columns().stream()
                    .mapToObj(this::name)
                    .filter(column -> before.get(column) != null || after.get(column) != null)
                    .toList();
            valued.forEach(column -> out.row(row(difference, column, before.get(column), after.get(column))));
            if (valued.isEmpty()) {
                out.row(row(difference, null, null, null));
            }
        };
        read(print, time -> {}, columns -> {});
    }

    /**
     * Gives the differences in the order of their keys, and the time of each change in between, whether it lasted or not.
     *
     * @param opened takes, for each version that has begun in between, the places of the columns in which it differs from the version that it has closed
     */
    public void read(Consumer<Difference> differences, LongConsumer changes, Consumer<BitSet> opened) {
        Walk walk = new Walk(differences, changes, opened);
        versions.readDuring(from, to, row -> walk.add(row.version()));
        walk.endKey();
    }

    /** Goes through each key's versions, and keeps only its first and its latest. */
    private final class Walk {
        private final Consumer<Difference> differences;
        private final LongConsumer changes;
        private final Consumer<BitSet> opened;
        private final BitSet tracked = new BitSet();
        private final BitSet dropped = new BitSet();
        private @Nullable Version before;
        private @Nullable Version latest;

        Walk(Consumer<Difference> differences, LongConsumer changes, Consumer<BitSet> opened) {
            this.opened = opened;
            this.differences = differences;
            this.changes = changes;
            for (int column = 0; column < tableSchema.columns().size(); column++) {
                tracked.set(
                        column,
                        tableSchema.tracking().tracked().contains(name(column))
                                && !tableSchema.keyNames().contains(name(column)));
                dropped.set(column, tableSchema.tracking().dropped().contains(name(column)));
            }
        }

        void add(Version version) {
            if (latest != null && !latest.key().equals(version.key())) {
                endKey();
            }
            if (version.isValidAt(from)) {
                before = version;
            } else {
                boolean follows = latest != null && latest.end() == version.start();
                BitSet columns = follows ? differing(requireNonNull(latest), version) : new BitSet();
                if (latest != null && !follows) {
                    changes.accept(latest.end());
                }
                if (!follows || !columns.isEmpty()) {
                    changes.accept(version.start());
                }
                opened.accept(columns);
            }
            latest = version;
        }

        void endKey() {
            if (latest == null) {
                return;
            }
            Version after = latest.isValidAt(to) ? latest : null;
            if (after == null) {
                changes.accept(latest.end());
            }
            BitSet columns = before == null || after == null ? tracked : differing(before, after);
            if ((before == null) != (after == null) || (before != null && !columns.isEmpty())) {
                differences.accept(new Difference(columns, before, after));
            }
            before = null;
            latest = null;
        }

        /** A column that the pipeline file dropped is null from then on, which is no change of its value. */
        private BitSet differing(Version before, Version after) {
            BitSet columns = new BitSet();
            Cells was = new Cells(before.row());
            Cells now = new Cells(after.row());
            for (int column = 0; column < tracked.length(); column++) {
                was.next();
                now.next();
                if (tracked.get(column) && !was.isSameAs(now) && (now.hasValue() || !dropped.get(column))) {
                    columns.set(column);
                }
            }
            return columns;
        }
    }

    private List<@Nullable Object> key(Version version) {
        return tableSchema.keyColumns().stream()
                .map(column -> value(version, tableSchema.columns().indexOf(column)))
                .toList();
    }

    private @Nullable Map<String, @Nullable Object> values(@Nullable Version version, BitSet columns) {
        if (version == null) {
            return null;
        }
        Map<String, @Nullable Object> values = new LinkedHashMap<>();
        columns.stream().forEach(column -> values.put(name(column), value(version, column)));
        return values;
    }

    private @Nullable Object value(Version version, int column) {
        Type type = tableSchema.columns().get(column).type();
        return Display.of(type, CellCodec.read(type, Cells.at(version.row(), column)));
    }

    public String name(int column) {
        return tableSchema.columns().get(column).name();
    }

    private List<String> names(String... own) {
        List<String> names = new ArrayList<>(tableSchema.keyNames());
        for (String name : own) {
            names.add(VersionColumns.unused(names, name));
        }
        return names;
    }

    private List<@Nullable Object> row(Difference difference, @Nullable Object... more) {
        List<@Nullable Object> row = new ArrayList<>(key(requireNonNullElse(difference.before, difference.after)));
        row.add(difference.kind().toString());
        row.addAll(Arrays.asList(more));
        return row;
    }
}
