package io.annals.connectors.formats.evolve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.record.Converters;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.Clock;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.Micros;
import io.annals.core.row.Names;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.ColumnPlan;
import io.annals.core.schema.Privacy;
import io.annals.core.schema.SourceField;
import io.annals.core.schema.Widening;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a record that no declared column takes and that are not excluded, each with its type.
 *
 * @param types by dotted path, in the record's order. One of the type NULL has no value that could tell its type, and
 *     gets no column.
 * @param typed false if the record has no schema, and so all its fields count as STRING
 * @param complete whether a field that is not here is not in the source either, as with a schema or a header
 * @param time when the source had this shape, once {@link #at} has said so
 * @param defaulted the fields for which the schema has a default
 */
public record RecordShape(
        Map<String, LogicalType> types,
        boolean typed,
        boolean complete,
        PrivateTraces traces,
        long time,
        Set<String> defaulted) {
    /** The shape of a record with no row. */
    public static final RecordShape NONE =
            new RecordShape(Map.of(), false, false, PrivateTraces.NONE, Micros.NONE, Set.of());

    private static final LogicalType TEXT = VarCharType.STRING_TYPE;
    private static final int MAX_NAME_LENGTH = 255;

    /** By the Flink SQL types that a schema gives. One that Annals cannot store becomes text. */
    public static RecordShape typed(InputOptions options, Map<String, String> typeNames) {
        Map<String, LogicalType> types = new LinkedHashMap<>();
        typeNames.forEach((name, type) -> types.put(name, parse(type)));
        return of(options, types, true).asComplete();
    }

    /** By a record's own fields. Their values only matter where a setting reaches into them. */
    public static RecordShape untyped(InputOptions options, Map<?, ?> record) {
        return of(options, record, false);
    }

    /** The paths that settings reach into, folded. Such a field is not one column, but one for each field inside it. */
    static Set<String> opened(InputOptions options) {
        Set<String> opened = new HashSet<>();
        Stream<String> declared = options.columns().stream()
                .flatMap(column -> column.inputs().stream())
                .flatMap(input -> input.fields().stream());
        Stream.concat(options.privacy().fields(), declared)
                .map(Names::fold)
                .filter(path -> !(options.format().isDebezium() && path.startsWith("source.")))
                .forEach(path -> {
                    for (int dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
                        opened.add(path.substring(0, dot));
                    }
                });
        return opened;
    }

    /** The shape of a file whose records have these shapes: it has every field that any of them has. */
    public static RecordShape union(Collection<RecordShape> shapes) {
        Map<String, LogicalType> types = new LinkedHashMap<>();
        PrivateTraces traces = new PrivateTraces(new TreeSet<>(), new TreeSet<>(), new LinkedHashSet<>());
        for (RecordShape shape : shapes) {
            types.putAll(shape.types);
            traces.paths().addAll(shape.traces.paths());
            traces.names().addAll(shape.traces.names());
            traces.nearMisses().addAll(shape.traces.nearMisses());
        }
        return new RecordShape(types, false, false, traces, Micros.NONE, Set.of());
    }

    RecordShape withDefaults(Set<String> fields) {
        return new RecordShape(types, typed, complete, traces, time, fields);
    }

    public RecordShape asComplete() {
        return new RecordShape(types, typed, true, traces, time, defaulted);
    }

    /** A record with no time of its own counts as of now. */
    public RecordShape at(long when) {
        return new RecordShape(
                types, typed, complete, traces, when == Micros.NONE ? Clock.SYSTEM.micros() : when, defaulted);
    }

    /**
     * The columns that a new table can start with. A field that a misspelt mask may be meant for must wait, since a
     * column that was made for plain values cannot be masked.
     */
    public List<SourceField> fields(Privacy privacy) {
        Set<String> doubtful = traces.nearMisses().stream()
                .filter(miss -> !traces.names().contains(miss.name()) && !privacy.excludes(miss.name()))
                .map(PrivateTraces.NearMiss::field)
                .collect(Collectors.toSet());
        return settled(StructType.of()).needed(privacy).stream()
                .filter(field -> doubtful.stream()
                        .noneMatch(path -> Names.isWithin(path, field.source().field())))
                .toList();
    }

    /** The shape as a table with some columns takes it. Instants that may be finer than a microsecond are text, unless they have a column of instants. */
    RecordShape settled(StructType columns) {
        Map<String, LogicalType> stored = new LinkedHashMap<>(types);
        stored.replaceAll((path, type) -> !ColumnTypes.needsFormat3(type)
                ? type
                : columns.fields().stream()
                                .anyMatch(column -> column.type().equals(Types.TimestampType.withZone())
                                        && Names.fold(ColumnSource.of(column).field())
                                                .equals(Names.fold(path)))
                        ? new LocalZonedTimestampType(6)
                        : TEXT);
        return new RecordShape(stored, typed, complete, traces, time, defaulted);
    }

    /** The columns that it needs. */
    List<SourceField> needed(Privacy privacy) {
        List<SourceField> fields = new ArrayList<>();
        types.forEach((path, type) -> {
            String maskKey = privacy.maskKeyOf(path);
            if (!type.is(LogicalTypeRoot.NULL)) {
                fields.add(new SourceField(
                        new ColumnSource(path, maskKey), ColumnTypes.stored(maskKey == null ? type : TEXT)));
            }
        });
        return fields;
    }

    /**
     * The options with a column for each that the table has added, as it is to take records of this shape. A key's column
     * takes text in its own type.
     */
    public InputOptions bind(InputOptions options, TableSchema tableSchema) {
        if (!options.addsColumns()) {
            return options;
        }
        Map<String, LogicalType> given = new HashMap<>();
        List<Column> valueless = new ArrayList<>();
        settled(tableSchema.struct()).types.forEach((path, type) -> {
            if (type.is(LogicalTypeRoot.NULL)) {
                // No column's name has a dot, so this one stores nothing. It keeps the field from counting as left out.
                valueless.add(new Column("." + path, TEXT, List.of(path), Column.Use.OTHER_TYPE, null));
            } else {
                given.put(Names.fold(path), type);
            }
        });
        Set<String> declared = options.columns().stream().map(Column::name).collect(Collectors.toSet());
        List<NestedField> key = tableSchema.keyColumns();
        Map<String, List<NestedField>> byField = tableSchema.columns().stream()
                .collect(Collectors.groupingBy(
                        column -> Names.fold(ColumnSource.of(column).field())));
        List<Column> columns = new ArrayList<>(options.columns());
        for (NestedField column : tableSchema.columns()) {
            if (declared.contains(column.name())
                    || tableSchema.tracking().dropped().contains(column.name())) {
                continue;
            }
            ColumnSource source = ColumnSource.of(column);
            LogicalType own = FlinkSchemaUtil.convert(column.type());
            LogicalType type =
                    typed ? given.getOrDefault(Names.fold(source.field()), own) : key.contains(column) ? own : TEXT;
            boolean alike = source.maskKey() != null || Widening.isAlike(ColumnTypes.stored(type), column.type());
            List<NestedField> ofField = requireNonNull(byField.get(Names.fold(source.field())));
            boolean fits = column.equals(ColumnPlan.columnFor(ofField, ColumnTypes.stored(type)));
            if (!alike && key.contains(column)) {
                throw new KeyChangedException("the key's field " + source.field() + " is now "
                        + ColumnTypes.describe(type) + ", but is stored as " + ColumnTypes.describe(own));
            }
            boolean taken =
                    options.columns().stream().anyMatch(other -> other.uses(source.field())) && !key.contains(column);
            Column.Use use = fits && !taken ? Column.Use.ADDED : Column.Use.OTHER_TYPE;
            columns.add(new Column(column.name(), type, List.of(source.field()), use, source.maskKey()));
        }
        columns.addAll(valueless);
        return options.withColumns(columns);
    }

    private static RecordShape of(InputOptions options, Map<?, ?> fields, boolean typed) {
        Map<String, LogicalType> types = new LinkedHashMap<>();
        Set<String> opened = opened(options);
        collect(options, opened, "", fields, types);
        Set<String> folded = new HashSet<>();
        for (String path : types.keySet()) {
            if (!folded.add(Names.fold(path))) {
                throw twins(path);
            } else if (path.length() > MAX_NAME_LENGTH || !Converters.isUnicode(path)) {
                throw BadRecordException.of(
                        path, "cannot name a column", "A name is text of at most " + MAX_NAME_LENGTH + " characters.");
            }
        }
        return new RecordShape(
                types, typed, false, new PrivateTraces.Finder(options, opened).in(fields), Micros.NONE, Set.of());
    }

    /** A field's value is its type if there is a schema. */
    private static void collect(
            InputOptions options, Set<String> opened, String prefix, Map<?, ?> fields, Map<String, LogicalType> out) {
        Map<String, String> declared = new HashMap<>();
        fields.forEach((name, value) -> {
            String path = prefix + (prefix.isEmpty() ? name : Names.strip(String.valueOf(name)));
            if (String.valueOf(name).isBlank() || options.privacy().excludes(path)) {
                return;
            }
            List<Column> readers = options.columns().stream()
                    .flatMap(column -> column.inputs().stream())
                    .filter(column -> column.reads(path))
                    .toList();
            String twin = readers.isEmpty() ? null : declared.put(Names.fold(path), path);
            Predicate<String> isDeclared = spelling ->
                    readers.stream().anyMatch(column -> column.fields().contains(spelling));
            if (twin != null && !(isDeclared.test(twin) && isDeclared.test(path))) {
                throw twins(path);
            }
            if (opened.contains(Names.fold(path)) && readers.stream().noneMatch(column -> column.takesWhole(path))) {
                collect(options, opened, Names.strip(path) + ".", inside(value), out);
            } else if (readers.isEmpty()) {
                out.put(path, value instanceof LogicalType type ? asStored(options.privacy(), path, type) : TEXT);
            }
        });
    }

    /** A type less the excluded fields inside it, and with text for the masked ones. A masked value is read whole. */
    private static LogicalType asStored(Privacy privacy, String path, LogicalType type) {
        if (privacy.isEmpty() || privacy.isPrivate(path)) {
            return type;
        }
        BiFunction<String, LogicalType, LogicalType> retype =
                (inner, own) -> privacy.excludes(inner) ? new NullType() : privacy.isPrivate(inner) ? TEXT : own;
        return withoutNulls(type, path, retype);
    }

    private static BadRecordException twins(String path) {
        return new BadRecordException(
                "two fields are named " + path + ", but for letter case. Declare a column for each, with 'from'.");
    }

    private static Map<?, ?> inside(@Nullable Object value) {
        if (value instanceof RowType row) {
            Map<String, LogicalType> fields = new LinkedHashMap<>();
            row.getFields().forEach(field -> fields.put(field.getName(), field.getType()));
            return fields;
        }
        Object nested =
                value instanceof String text && text.startsWith("{") ? JsonValues.parse(text.getBytes(UTF_8)) : value;
        return nested instanceof Map<?, ?> fields ? fields : Map.of();
    }

    private static LogicalType parse(String type) {
        try {
            LogicalType known = withoutNulls(
                    LogicalTypeParser.parse(type, RecordShape.class.getClassLoader()), "", (path, own) -> own);
            if (!known.is(LogicalTypeRoot.NULL)) {
                ColumnTypes.stored(known);
            }
            return known;
        } catch (IllegalArgumentException | ValidationException e) {
            return TEXT;
        }
    }

    /**
     * The type less its parts of the type NULL, or NULL if that leaves nothing, as of a list that is always empty.
     *
     * @param retype first gives each field inside its type, by its path
     */
    private static LogicalType withoutNulls(
            LogicalType type, String path, BiFunction<String, LogicalType, LogicalType> retype) {
        if (type instanceof RowType row && row.getFieldCount() > 0) {
            List<RowType.RowField> fields = new ArrayList<>();
            for (RowType.RowField field : row.getFields()) {
                String inner = path + "." + field.getName();
                LogicalType kept = withoutNulls(retype.apply(inner, field.getType()), inner, retype);
                if (!kept.is(LogicalTypeRoot.NULL)) {
                    fields.add(new RowType.RowField(field.getName(), kept));
                }
            }
            return fields.isEmpty() ? new NullType() : new RowType(fields);
        } else if (type instanceof ArrayType array) {
            LogicalType element = withoutNulls(array.getElementType(), path, retype);
            return element.is(LogicalTypeRoot.NULL) ? element : new ArrayType(element);
        } else if (type instanceof MapType map) {
            LogicalType value = withoutNulls(map.getValueType(), path, retype);
            return value.is(LogicalTypeRoot.NULL) ? value : new MapType(map.getKeyType(), value);
        }
        return type;
    }
}
