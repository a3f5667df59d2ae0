package io.annals.connectors.formats.evolve;

import io.annals.connectors.formats.record.InputOptions;
import io.annals.core.row.Names;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * What the names in a record, a header or a schema say about the private fields. All are without letter case.
 *
 * @param paths the private fields, but for those inside a value that has no schema and is stored whole
 * @param names those in {@code exclude} and {@code mask} that cover a field here, at any depth
 * @param nearMisses the undeclared fields that one of those names may have been meant for
 */
public record PrivateTraces(Set<String> paths, Set<String> names, Set<NearMiss> nearMisses) {
    static final PrivateTraces NONE = new PrivateTraces(Set.of(), Set.of(), Set.of());

    /** A name in the settings, and a field that it nearly matches. */
    public record NearMiss(String name, String field) {}

    /** Finds the traces in a table's records. */
    record Finder(InputOptions options, Set<String> opened, List<Name> names) {
        /** Among shorter names, such as id and ip, one letter makes another word. */
        private static final int MIN_LENGTH_FOR_SLIPS = 3;

        /** A name in the settings, as it was written, folded, and without separators. */
        private record Name(String written, String folded, String letters) {
            static Name of(String name) {
                return new Name(name, Names.fold(name), Finder.letters(Names.fold(name)));
            }
        }

        Finder(InputOptions options, Set<String> opened) {
            this(options, opened, options.privacy().fields().map(Name::of).toList());
        }

        /** Takes a record's values by name or, if there is a schema, its types by name. */
        PrivateTraces in(Map<?, ?> fields) {
            if (names.isEmpty()) {
                return NONE;
            }
            PrivateTraces traces = new PrivateTraces(new TreeSet<>(), new TreeSet<>(), new LinkedHashSet<>());
            fields.forEach((name, value) -> visit("", name, value, true, traces));
            return traces;
        }

        private void visit(String prefix, Object name, @Nullable Object value, boolean fixed, PrivateTraces out) {
            String step = Names.fold(String.valueOf(name));
            String path = prefix + step;
            if (mayBePrivate(path) && options.privacy().isPrivate(path)) {
                options.privacy().namesOf(path).map(Names::fold).forEach(out.names::add);
                if (fixed) {
                    out.paths.add(path);
                }
                return;
            }
            for (Name setting : names) {
                boolean near = isNear(setting, path)
                        || (!prefix.isEmpty() && !setting.folded.contains(".") && isNear(setting, step));
                if (near && isUndeclared(path) && !isOnlyAColumnsName(setting.written)) {
                    out.nearMisses.add(new NearMiss(setting.folded, path));
                }
            }
            inside(path + ".", value, fixed && (value instanceof LogicalType || opened.contains(path)), out);
        }

        private void inside(String prefix, @Nullable Object value, boolean fixed, PrivateTraces out) {
            if (value instanceof Map<?, ?> fields) {
                fields.forEach((name, inner) -> visit(prefix, name, inner, fixed, out));
            } else if (value instanceof List<?> list) {
                list.forEach(element -> inside(prefix, element, false, out));
            } else if (value instanceof RowType row) {
                row.getFields().forEach(field -> visit(prefix, field.getName(), field.getType(), fixed, out));
            } else if (value instanceof LogicalType type) {
                type.getChildren().forEach(child -> inside(prefix, child, fixed, out));
            }
        }

        /** A quick test, which spares most fields the exact one. */
        private boolean mayBePrivate(String path) {
            for (Name name : names) {
                if (path.contains(
                        name.folded.substring(name.folded.lastIndexOf('.') + 1).strip())) {
                    return true;
                }
            }
            return false;
        }

        private boolean isUndeclared(String path) {
            return options.columns().stream().noneMatch(column -> column.uses(path))
                    && options.orderingFields().map(Names::fold).noneMatch(path::equals);
        }

        private boolean isOnlyAColumnsName(String name) {
            return options.columns().stream()
                    .anyMatch(column -> column.name().equalsIgnoreCase(name) && !column.uses(name));
        }

        private static boolean isNear(Name name, String field) {
            return !field.equals(name.folded)
                    && ((!name.letters.isEmpty() && name.letters.equals(letters(field)))
                            || isOneSlip(name.folded, field));
        }

        /** Whether two different names differ by one character more, one fewer, one replaced, or two neighbours swapped. */
        private static boolean isOneSlip(String one, String other) {
            int shorter = Math.min(one.length(), other.length());
            if (shorter < MIN_LENGTH_FOR_SLIPS || Math.abs(one.length() - other.length()) > 1) {
                return false;
            }
            int start = StringUtils.indexOfDifference(one, other);
            int end = 0;
            while (start + end < shorter
                    && one.charAt(one.length() - 1 - end) == other.charAt(other.length() - 1 - end)) {
                end++;
            }
            int differing = Math.max(one.length(), other.length()) - start - end;
            return differing == 1
                    || (differing == 2
                            && one.length() == other.length()
                            && one.charAt(start) == other.charAt(start + 1)
                            && one.charAt(start + 1) == other.charAt(start));
        }

        private static String letters(String name) {
            StringBuilder letters = new StringBuilder();
            for (int i = 0; i < name.length(); i++) {
                if (Character.isLetterOrDigit(name.charAt(i))) {
                    letters.append(name.charAt(i));
                }
            }
            return letters.toString();
        }
    }

    /** Whether one name differs from another only by separators or one slip of typing. */
    public static boolean isNear(String name, String field) {
        return Finder.isNear(Finder.Name.of(name), Names.fold(field));
    }
}
