package io.annals.core.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Works out the columns that a table needs for the fields of its records: one for each field, of a type that holds all of the field's
 * values. Whatever the order in which fields are added, the result differs only in the order of the columns, and between BIGINT and DOUBLE.
 */
public final class ColumnPlan {
    /** Fields inside columns count too. PostgreSQL allows 1,600, and SQL Server 1,024. */
    public static final int MAX_COLUMNS = 2000;

    private final List<NestedField> columns = new ArrayList<>();
    private final Map<String, List<Integer>> byField = new HashMap<>();
    private final Set<String> names = new HashSet<>();
    private final Set<String> namesInFiles = new HashSet<>();
    private final Collection<String> key;
    private int width;

    /** Whether a field whose types do not meet becomes text. Only a migration may do that. */
    private boolean settles;

    /** Columns with a reserved name are left as they are, and no new one gets such a name. A key's column only widens in place. */
    public ColumnPlan(StructType stored, Collection<String> reserved, Collection<String> key) {
        this.key = key;
        reserved.forEach(name -> names.add(Names.fold(name)));
        reserved.forEach(name -> namesInFiles.add(AvroNames.of(name)));
        for (NestedField column : stored.fields()) {
            namesInFiles.add(AvroNames.of(column.name()));
            if (names.add(Names.fold(column.name()))) {
                placesOf(ColumnSource.of(column)).add(columns.size());
            }
            columns.add(column);
            width += width(column.type());
        }
    }

    /** Whether the columns as they are hold a field. */
    public boolean holds(SourceField field) {
        int place = placeOf(field);
        return place >= 0 && columns.get(place).equals(widened(place, field));
    }

    /** The column of a field, if that column can take the field's type neither as it is nor by widening. */
    public Optional<NestedField> conflict(SourceField field) {
        int place = placeOf(field);
        return place >= 0 && widened(place, field) == null ? Optional.of(columns.get(place)) : Optional.empty();
    }

    /**
     * The one column that a migration makes of the columns of one field, and that also takes some further types. It has the first
     * column's name. Where the types do not meet, it is text.
     */
    public static NestedField merged(List<NestedField> ofField, List<Type> further) {
        NestedField first = ofField.get(0);
        ColumnPlan plan = new ColumnPlan(
                StructType.of(
                        NestedField.from(first).ofType(merged(first.type())).build()),
                List.of(),
                List.of());
        plan.settles = true;
        Stream.concat(ofField.stream().skip(1).map(column -> merged(column.type())), further.stream())
                .forEach(type -> plan.add(new SourceField(ColumnSource.of(first), type)));
        return plan.columns.get(0);
    }

    /** A type in which no field has several columns. */
    private static Type merged(Type type) {
        if (type instanceof Types.ListType list) {
            return Types.ListType.ofOptional(list.elementId(), merged(list.elementType()));
        } else if (type instanceof Types.MapType map) {
            return Types.MapType.ofOptional(map.keyId(), map.valueId(), map.keyType(), merged(map.valueType()));
        } else if (type.isPrimitiveType()) {
            return type;
        }
        return StructType.of(fieldsOf(type)
                .collect(Collectors.groupingBy(
                        field -> Names.fold(ColumnSource.of(field).field()), LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(ofField -> merged(ofField, List.of()))
                .toList());
    }

    /**
     * The column that takes a field's values of a type, among all that the field has. There are several only in a table of format 2
     * that has not been migrated.
     */
    public static NestedField columnFor(List<NestedField> ofField, Type type) {
        return ofField.stream()
                .filter(column -> Widening.isAlike(column.type(), type))
                .findFirst()
                .orElse(ofField.get(0));
    }

    /** The dotted paths in a field, its own or those of fields inside it, that no column holds in any type. */
    public List<String> newPaths(String field, Type type) {
        List<Integer> places = byField.getOrDefault(Names.fold(field), List.of());
        if (places.isEmpty()) {
            return List.of(field);
        }
        Set<String> held = places.stream()
                .flatMap(place -> pathsInside(field, columns.get(place).type()))
                .map(Names::fold)
                .collect(Collectors.toSet());
        return pathsInside(field, type)
                .filter(path -> !held.contains(Names.fold(path)))
                .toList();
    }

    private static Stream<String> pathsInside(String path, Type type) {
        return fieldsOf(type).flatMap(inner -> {
            String own = path + "." + ColumnSource.of(inner).field();
            return type.isStructType()
                    ? Stream.concat(Stream.of(own), pathsInside(own, inner.type()))
                    : pathsInside(path, inner.type());
        });
    }

    /** Makes room for all of a record's fields, or for none if that would pass the limit. Returns which. A field in {@link #conflict} is passed over. */
    public boolean add(List<SourceField> fields) {
        int after = width;
        for (SourceField field : fields) {
            int place = placeOf(field);
            NestedField wider = place < 0 ? null : widened(place, field);
            after += place < 0
                    ? width(field.type())
                    : wider == null
                            ? 0
                            : width(wider.type()) - width(columns.get(place).type());
        }
        if (after > Math.max(width, MAX_COLUMNS)) {
            return false;
        }
        fields.forEach(this::add);
        width = after;
        return true;
    }

    /** The planned columns. Their field ids mean nothing. */
    public StructType struct() {
        return StructType.of(columns);
    }

    /** Returns false for a field in conflict. */
    private boolean add(SourceField field) {
        int place = placeOf(field);
        if (place >= 0) {
            NestedField wider = widened(place, field);
            columns.set(place, requireNonNullElse(wider, columns.get(place)));
            return wider != null;
        }
        String name = field.source().field().strip().replace('.', '_');
        while (name.isEmpty() || names.contains(Names.fold(name)) || !namesInFiles.add(AvroNames.of(name))) {
            name += "_";
        }
        names.add(Names.fold(name));
        placesOf(field.source()).add(columns.size());
        columns.add(field.source().column(name, named(field.type())));
        return true;
    }

    private int placeOf(SourceField field) {
        List<Integer> places = byField.getOrDefault(Names.fold(field.source().field()), List.of());
        List<NestedField> ofField = places.stream().map(columns::get).toList();
        return places.isEmpty() ? -1 : places.get(ofField.indexOf(columnFor(ofField, field.type())));
    }

    /** A column as it must be to take a field, or null if no type would do. */
    private @Nullable NestedField widened(int place, SourceField field) {
        NestedField column = columns.get(place);
        ColumnSource source = ColumnSource.of(column);
        boolean alike = Widening.isAlike(column.type(), field.type());
        if (source.anyType() || (!alike && key.contains(column.name()))) {
            return column;
        }
        Type wider = alike || placesOf(source).size() == 1 ? widened(column.type(), field.type(), settles) : null;
        if (wider != null) {
            return NestedField.from(column).ofType(wider).build();
        }
        return settles
                ? new ColumnSource(source.field(), source.maskKey(), true).column(column.name(), Types.StringType.get())
                : null;
    }

    private List<Integer> placesOf(ColumnSource source) {
        return byField.computeIfAbsent(Names.fold(source.field()), any -> new ArrayList<>());
    }

    /** The same rules hold for the fields inside a value. */
    private static @Nullable Type widened(Type stored, Type wanted, boolean settles) {
        if (stored.isStructType() && wanted.isStructType()) {
            ColumnPlan inside = new ColumnPlan(stored.asStructType(), List.of(), List.of());
            inside.settles = settles;
            return fieldsOf(wanted).allMatch(field -> inside.add(new SourceField(ColumnSource.of(field), field.type())))
                    ? inside.struct()
                    : null;
        } else if (stored instanceof Types.ListType list && wanted instanceof Types.ListType other) {
            Type element = widened(list.elementType(), other.elementType(), settles);
            return element == null ? null : Types.ListType.ofOptional(list.elementId(), element);
        } else if (stored instanceof Types.MapType map
                && wanted instanceof Types.MapType other
                && map.keyType().toString().equals(other.keyType().toString())) {
            Type value = widened(map.valueType(), other.valueType(), settles);
            return value == null ? null : Types.MapType.ofOptional(map.keyId(), map.valueId(), map.keyType(), value);
        }
        return Widening.meet(stored, wanted);
    }

    /** A new type, with names inside it that a column may have. */
    private static Type named(Type type) {
        if (type instanceof Types.ListType list) {
            return Types.ListType.ofOptional(0, named(list.elementType()));
        } else if (type instanceof Types.MapType map) {
            return Types.MapType.ofOptional(0, 0, map.keyType(), named(map.valueType()));
        }
        return type.isStructType() ? requireNonNull(widened(StructType.of(), type, true)) : type;
    }

    private static int width(Type type) {
        IntStream inside = fieldsOf(type).mapToInt(field -> width(field.type()));
        return type.isPrimitiveType() ? 1 : inside.sum();
    }

    private static Stream<NestedField> fieldsOf(Type type) {
        return type.isPrimitiveType() ? Stream.empty() : type.asNestedType().fields().stream();
    }
}
