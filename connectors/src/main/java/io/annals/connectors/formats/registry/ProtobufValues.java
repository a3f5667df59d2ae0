package io.annals.connectors.formats.registry;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import io.annals.connectors.formats.debezium.DebeziumValues;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.UnreadableValue;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/** Turns one record's messages into raw values. A field that is not set is null if it can be told from its default. */
final class ProtobufValues {
    static final Pattern WRAPPER =
            Pattern.compile("google\\.protobuf\\.(Double|Float|U?Int32|U?Int64|Bool|String|Bytes)Value");

    /** Fields that are not set take no room in a record, and could fill the heap. */
    private int valuesLeft = Limits.MAX_RECORD_BYTES;

    @Nullable
    Object of(Message message) {
        Descriptor type = message.getDescriptorForType();
        // Protobuf keeps a value of the wrong kind aside, and its field would read as the default.
        if (message.getUnknownFields().asMap().keySet().stream()
                .anyMatch(number -> type.findFieldByNumber(number) != null)) {
            throw ProtobufSchema.doesNotFollow(type);
        }
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (FieldDescriptor field : type.getFields()) {
            fields.put(field.getName(), field(message, field));
        }
        try {
            return wellKnown(type.getFullName(), fields);
        } catch (RuntimeException e) {
            return new UnreadableValue(BadRecordException.of(fields, "is not a valid " + type.getFullName(), ""));
        }
    }

    private @Nullable Object field(Message message, FieldDescriptor field) {
        if (valuesLeft-- < 0) {
            throw Limits.tooLarge();
        } else if (field.isMapField()) {
            Map<String, @Nullable Object> map = new LinkedHashMap<>();
            for (Object each : (List<?>) message.getField(field)) {
                Message entry = (Message) each;
                Function<Integer, @Nullable Object> part = number -> {
                    FieldDescriptor inner = field.getMessageType().findFieldByNumber(number);
                    return value(inner, entry.getField(inner));
                };
                map.put(String.valueOf(part.apply(1)), part.apply(2));
            }
            return map;
        } else if (field.isRepeated()) {
            return ((List<?>) message.getField(field))
                    .stream().map(element -> value(field, element)).toList();
        }
        return field.hasPresence() && !message.hasField(field) ? null : value(field, message.getField(field));
    }

    private @Nullable Object value(FieldDescriptor field, Object value) {
        return switch (field.getType()) {
            case INT32, SINT32, SFIXED32 -> Long.valueOf((Integer) value);
            case UINT32, FIXED32 -> Integer.toUnsignedLong((Integer) value);
            case UINT64, FIXED64 -> new Numeral(Long.toUnsignedString((Long) value));
            case BYTES -> ((ByteString) value).toByteArray();
            case ENUM -> {
                EnumValueDescriptor given = (EnumValueDescriptor) value;
                yield field.getEnumType().findValueByNumber(given.getNumber()) == null
                        ? Integer.toString(given.getNumber())
                        : given.getName();
            }
            case MESSAGE -> of((Message) value);
            default -> value;
        };
    }

    private static @Nullable Object wellKnown(String type, Map<String, @Nullable Object> fields) {
        Function<String, Long> number = name -> (Long) requireNonNull(fields.get(name));
        Function<String, Integer> part = number.andThen(Math::toIntExact);
        return switch (type) {
            case "google.protobuf.Timestamp" -> Instant.ofEpochSecond(number.apply("seconds"), number.apply("nanos"));
            case "google.protobuf.Duration" ->
                BigDecimal.valueOf(number.apply("nanos"), 9).add(BigDecimal.valueOf(number.apply("seconds")));
            case "google.protobuf.Struct" -> fields.get("fields");
            case "google.protobuf.ListValue" -> fields.get("values");
            case "google.protobuf.Value" ->
                fields.get("null_value") != null
                        ? null
                        : ObjectUtils.firstNonNull(fields.values().toArray());
            case "google.type.Date" -> LocalDate.of(part.apply("year"), part.apply("month"), part.apply("day"));
            case "google.type.TimeOfDay" ->
                LocalTime.of(part.apply("hours"), part.apply("minutes"), part.apply("seconds"), part.apply("nanos"));
            case "confluent.type.Decimal" ->
                DebeziumValues.decimal(requireNonNull(fields.get("value")), part.apply("scale"));
            default -> type.startsWith("google.") && WRAPPER.matcher(type).matches() ? fields.get("value") : fields;
        };
    }
}
