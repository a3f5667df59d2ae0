package io.annals.connectors.formats.record;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.TextOrBytes;
import io.annals.core.row.Display;
import io.annals.core.row.Names;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.Privacy;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Takes private fields out of a value that a column stores whole: an object, a list, or text that holds JSON. Under
 * {@code exclude: [ssn]}, {@code [{"ssn": 1, "city": "Oslo"}]} becomes {@code [{"city":"Oslo"}]}. A masked field gets its
 * mask in place. Text with no private field stays as it was written. Not safe for two threads at once.
 */
public final class PrivateParts {
    private final Privacy privacy;
    private final Column column;
    /** Hears of the path of each private field that is found. */
    private final Consumer<String> onFound;

    private final @Nullable UnaryOperator<String> masker;

    /** Finds what a name must contain to be private, so that most names and texts need no closer look. */
    private final Pattern anyName;

    /** Finds a private name where it stands as that of a field. */
    private final Pattern asField;

    private long found;

    /** For new records. It refuses one whose private field the column may have stored before. */
    PrivateParts(Privacy privacy, Column column, NestedField stored, TableSchema tableSchema) {
        this(privacy, column, privacy.atAnyDepth(), path -> check(path, privacy, column, stored, tableSchema));
    }

    /** For stored values. These may also have the fields of dotted names, since the column was made before those were private. */
    public PrivateParts(Privacy privacy, Column column) {
        this(privacy, column, privacy.fields().map(name -> name.substring(name.lastIndexOf('.') + 1)), path -> {});
    }

    private PrivateParts(Privacy privacy, Column column, Stream<String> lastSteps, Consumer<String> onFound) {
        this.privacy = privacy;
        this.column = column;
        this.onFound = onFound;
        masker = privacy.mask().isEmpty() ? null : privacy.masker();
        String names = lastSteps
                .map(name -> Pattern.quote(Names.fold(name)).replace(" ", "\\E[ \u00a0]\\Q"))
                .collect(joining("|", "(?iu:", ")"));
        anyName = Pattern.compile(names);
        asField = Pattern.compile("[\"'.]\\s*" + names + "\\s*\\\\*[\"']\\s*:");
    }

    /** Whether a column's values could have a private field inside. */
    static boolean mayBeIn(Column column, Type stored, Privacy privacy) {
        return column.maskKey() == null
                && column.use() != Column.Use.OTHER_TYPE
                && (stored.isNestedType() || stored.typeId() == Type.TypeID.STRING)
                && privacy.atAnyDepth().findAny().isPresent();
    }

    /** A converter that never lets a private field through. */
    public Converters.Converter guard(Converters.Converter plain) {
        return raw -> plain.convert(without(column.from(), raw));
    }

    private @Nullable Object without(String path, @Nullable Object value) {
        if (value instanceof Map<?, ?> fields) {
            Map<Object, @Nullable Object> kept = new LinkedHashMap<>();
            fields.forEach((name, inner) -> keep(path, name, inner, kept));
            return kept;
        } else if (value instanceof List<?> list) {
            return list.stream().map(element -> without(path, element)).toList();
        }
        return value instanceof String || value instanceof TextOrBytes ? withoutInText(path, value) : value;
    }

    private void keep(String parent, Object name, @Nullable Object value, Map<Object, @Nullable Object> kept) {
        String path = parent + "." + name;
        if (!anyName.matcher(String.valueOf(name)).find() || !privacy.isPrivate(path)) {
            kept.put(name, without(path, value));
            return;
        }
        found++;
        onFound.accept(path);
        if (!privacy.excludes(path)) {
            kept.put(name, value == null ? null : requireNonNull(masker).apply(Display.text(Converters.asText(value))));
        }
    }

    private Object withoutInText(String path, Object value) {
        String text = value.toString().stripLeading();
        boolean nested = text.startsWith("{") || text.startsWith("[") || text.startsWith("\"");
        if (!nested || !(anyName.matcher(text).find() || text.contains("\\u"))) {
            return value;
        }
        Object parsed;
        try {
            parsed = JsonValues.parse(text.getBytes(UTF_8));
        } catch (BadRecordException e) {
            if (asField.matcher(text).find()) {
                throw new BadRecordException(
                        "has a private field in text that is not valid JSON, so the field cannot be"
                                + " taken out. Correct the text, or exclude or mask all of it.");
            }
            return value;
        }
        long before = found;
        Object kept = without(path, parsed);
        return found == before ? value : JsonValues.write(requireNonNull(kept));
    }

    private static void check(
            String path, Privacy privacy, Column column, NestedField stored, TableSchema tableSchema) {
        if (tableSchema.keyNames().contains(stored.name())) {
            throw new RefusedRecordException("the private field " + path + " is inside " + stored.name()
                    + ", which is part of the key, and a key must stay whole. Mask all of " + stored.name()
                    + ", and run 'annals migrate PIPELINE'. Or, to store the field as it is, declare a column with 'from: "
                    + path
                    + "'.");
        }
        // The schema tells whether a ROW has held the field, so that was checked when the table was opened.
        if (!isRow(stored.type())
                && privacy.namesOf(path)
                        .allMatch(name -> tableSchema.privateFields().predates(stored.fieldId(), name))) {
            throw new RefusedRecordException("the field " + path + " is private now, but the column " + stored.name()
                    + " is older than that setting, and may hold its plain values. 'annals migrate PIPELINE' takes them out of its past. To go on without them and keep that past, "
                    + (column.isDeclared()
                            ? "give the column a new name, with 'from: " + column.from() + "'"
                            : "add " + path + " to 'exclude', which makes that column null from now on")
                    + ". To go on storing them, declare a column with 'from: " + path + "'.");
        }
    }

    private static boolean isRow(Type type) {
        return type.isListType() ? isRow(type.asListType().elementType()) : type.isStructType();
    }
}
