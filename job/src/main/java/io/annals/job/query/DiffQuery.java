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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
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
     * A key's values before and after, as {@link Display#of} gives them. Null stands for no version.
     *
     * @param columns those that differ, or all tracked ones of a key that was added or removed
     */
    public record Difference(
            List<@Nullable Object> key,
            List<String> columns,
            @Nullable Map<String, @Nullable Object> before,
            @Nullable Map<String, @Nullable Object> after) {
        public Kind kind() {
            return before == null ? Kind.ADDED : after == null ? Kind.REMOVED : Kind.CHANGED;
        }
    }

    /** Prints a row for each key, with its values before and after as two objects. */
    public void byKey(ResultWriter out) {
        out.columns(names("change", "before", "after"));
        read(
                difference -> out.row(row(difference, difference.before(), difference.after())),
                time -> {},
                columns -> {});
    }

    /** Prints a row for each value that differs, and at least one for each key. */
    public void byColumn(ResultWriter out) {
        out.columns(names("change", "column", "before", "after"));
        Consumer<Difference> print = difference -> {
            Map<String, @Nullable Object> before = requireNonNullElse(difference.before(), Map.of());
            Map<String, @Nullable Object> after = requireNonNullElse(difference.after(), Map.of());
            List<String> valued = difference.columns().stream()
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
     * @param opened takes, for each version that has begun in between, the columns in which it differs from the version that it has closed
     */
    public void read(Consumer<Difference> differences, LongConsumer changes, Consumer<List<String>> opened) {
        Walk walk = new Walk(differences, changes, opened);
        versions.readDuring(from, to, row -> walk.add(row.version()));
        walk.endKey();
    }

    /** Goes through each key's versions, and keeps only its first and its latest. */
    private final class Walk {
        private final Consumer<Difference> differences;
        private final LongConsumer changes;
        private final Consumer<List<String>> opened;
        private final List<Integer> tracked;
        private @Nullable Version before;
        private @Nullable Version latest;

        Walk(Consumer<Difference> differences, LongConsumer changes, Consumer<List<String>> opened) {
            this.opened = opened;
            this.differences = differences;
            this.changes = changes;
            tracked = IntStream.range(0, tableSchema.columns().size())
                    .filter(column -> tableSchema.tracking().tracked().contains(name(column))
                            && !tableSchema.keyNames().contains(name(column)))
                    .boxed()
                    .toList();
        }

        void add(Version version) {
            if (latest != null && !latest.key().equals(version.key())) {
                endKey();
            }
            if (version.isValidAt(from)) {
                before = version;
            } else {
                boolean follows = latest != null && latest.end() == version.start();
                List<Integer> columns = follows ? differing(requireNonNull(latest), version) : List.of();
                if (latest != null && !follows) {
                    changes.accept(latest.end());
                }
                if (!follows || !columns.isEmpty()) {
                    changes.accept(version.start());
                }
                opened.accept(columns.stream().map(DiffQuery.this::name).toList());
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
            List<Integer> columns = before == null || after == null ? tracked : differing(before, after);
            if ((before == null) != (after == null) || (before != null && !columns.isEmpty())) {
                List<String> names = columns.stream().map(DiffQuery.this::name).toList();
                differences.accept(new Difference(key(latest), names, values(before, columns), values(after, columns)));
            }
            before = null;
            latest = null;
        }

        /** A column that the pipeline file dropped is null from then on, which is no change of its value. */
        private List<Integer> differing(Version before, Version after) {
            return tracked.stream()
                    .filter(column -> {
                        Cells now = Cells.at(after.row(), column);
                        return !Cells.at(before.row(), column).isSameAs(now)
                                && (now.hasValue()
                                        || !tableSchema.tracking().dropped().contains(name(column)));
                    })
                    .toList();
        }
    }

    private List<@Nullable Object> key(Version version) {
        return tableSchema.keyColumns().stream()
                .map(column -> value(version, tableSchema.columns().indexOf(column)))
                .toList();
    }

    private @Nullable Map<String, @Nullable Object> values(@Nullable Version version, List<Integer> columns) {
        if (version == null) {
            return null;
        }
        Map<String, @Nullable Object> values = new LinkedHashMap<>();
        columns.forEach(column -> values.put(name(column), value(version, column)));
        return values;
    }

    private @Nullable Object value(Version version, int column) {
        Type type = tableSchema.columns().get(column).type();
        return Display.of(type, CellCodec.read(type, Cells.at(version.row(), column)));
    }

    private String name(int column) {
        return tableSchema.columns().get(column).name();
    }

    private List<String> names(String... own) {
        List<String> names = new ArrayList<>(tableSchema.keyNames());
        for (String name : own) {
            names.add(VersionColumns.unused(names, name));
        }
        return names;
    }

    private static List<@Nullable Object> row(Difference difference, @Nullable Object... more) {
        List<@Nullable Object> row = new ArrayList<>(difference.key());
        row.add(difference.kind().toString());
        row.addAll(Arrays.asList(more));
        return row;
    }
}
