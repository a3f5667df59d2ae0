package io.annals.core.schema;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/**
 * Works out the columns that a table needs for the fields of its records. Whatever the order in which they are added, the
 * result differs only in the order of the columns, and in which of a field's types has the plain name.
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

    /** Columns with a reserved name are left as they are, and no new one gets such a name. A key's column can only widen. */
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
        Type stored = place < 0 ? null : columns.get(place).type();
        return stored != null && widened(stored, field.type()).equals(stored);
    }

    /** Whether a field would get a further column, beside one of another type. */
    public boolean changesType(SourceField field) {
        return placeOf(field) < 0
                && byField.containsKey(Names.fold(field.source().field()));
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

    /** Makes room for all of a record's fields, or for none if that would pass the limit. Returns which. */
    public boolean add(List<SourceField> fields) {
        int after = width;
        for (SourceField field : fields) {
            int place = placeOf(field);
            Type before = place < 0 ? null : columns.get(place).type();
            after += before == null ? width(field.type()) : width(widened(before, field.type())) - width(before);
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

    private void add(SourceField field) {
        int place = placeOf(field);
        if (place >= 0) {
            NestedField column = columns.get(place);
            Type wider = widened(column.type(), field.type());
            columns.set(place, NestedField.from(column).ofType(wider).build());
            return;
        }
        List<Integer> others = placesOf(field.source());
        String name = others.isEmpty()
                ? field.source().field().strip().replace('.', '_')
                : columns.get(others.get(0)).name() + "__" + TypeFamilies.of(field.type());
        while (name.isEmpty() || names.contains(Names.fold(name)) || !namesInFiles.add(AvroNames.of(name))) {
            name += "_";
        }
        names.add(Names.fold(name));
        others.add(columns.size());
        columns.add(field.source().column(name, named(field.type())));
    }

    private int placeOf(SourceField field) {
        for (int place : byField.getOrDefault(Names.fold(field.source().field()), List.of())) {
            NestedField column = columns.get(place);
            if (key.contains(column.name()) || TypeFamilies.same(column.type(), field.type())) {
                return place;
            }
        }
        return -1;
    }

    private List<Integer> placesOf(ColumnSource source) {
        return byField.computeIfAbsent(Names.fold(source.field()), any -> new ArrayList<>());
    }

    /** The same rules hold for the fields inside a value. */
    private static Type widened(Type stored, Type wanted) {
        if (!TypeFamilies.same(stored, wanted)) {
            return stored;
        } else if (stored.isStructType()) {
            ColumnPlan inside = new ColumnPlan(stored.asStructType(), List.of(), List.of());
            fieldsOf(wanted)
                    .forEach(field -> inside.add(new SourceField(new ColumnSource(field.name(), null), field.type())));
            return inside.struct();
        } else if (stored instanceof Types.ListType list) {
            Type element = widened(list.elementType(), wanted.asListType().elementType());
            return Types.ListType.ofOptional(list.elementId(), element);
        } else if (stored instanceof Types.MapType map) {
            Type value = widened(map.valueType(), wanted.asMapType().valueType());
            return Types.MapType.ofOptional(map.keyId(), map.valueId(), map.keyType(), value);
        }
        return TypeUtil.isPromotionAllowed(stored, wanted.asPrimitiveType()) ? wanted : stored;
    }

    /** A new type, with names inside it that a column may have. */
    private static Type named(Type type) {
        if (type instanceof Types.ListType list) {
            return Types.ListType.ofOptional(0, named(list.elementType()));
        } else if (type instanceof Types.MapType map) {
            return Types.MapType.ofOptional(0, 0, map.keyType(), named(map.valueType()));
        }
        return type.isStructType() ? widened(StructType.of(), type) : type;
    }

    private static int width(Type type) {
        IntStream inside = fieldsOf(type).mapToInt(field -> width(field.type()));
        return type.isPrimitiveType() ? 1 : inside.sum();
    }

    private static Stream<NestedField> fieldsOf(Type type) {
        return type.isPrimitiveType() ? Stream.empty() : type.asNestedType().fields().stream();
    }
}
