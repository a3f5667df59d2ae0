package io.annals.connectors.formats.record;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.Json;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import java.io.Serializable;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * How a table's input is read.
 *
 * @param time the field that holds a change's time; null leaves it to the format
 * @param openEnd a time that no change may reach, and from which a stated end is no end
 */
public record InputOptions(
        Format format,
        List<Column> columns,
        @Nullable String time,
        List<String> sequence,
        @Nullable String until,
        Map<String, Set<String>> deleteWhen,
        Partial partial,
        Times times,
        Csv csv,
        Debezium debezium,
        @Nullable Duration maxFuture,
        long openEnd)
        implements Serializable {
    public static final String KAFKA_TIMESTAMP = "$kafka.timestamp";
    /** The most bytes that one record may have. */
    public static final int MAX_BYTES = 16 << 20;

    /** The format of a topic's records. */
    public enum Format {
        JSON,
        DEBEZIUM_JSON,
        AVRO_CONFLUENT,
        DEBEZIUM_AVRO_CONFLUENT;

        public boolean isDebezium() {
            return this == DEBEZIUM_JSON || this == DEBEZIUM_AVRO_CONFLUENT;
        }

        public boolean isAvro() {
            return this == AVRO_CONFLUENT || this == DEBEZIUM_AVRO_CONFLUENT;
        }
    }

    /** Which fields of a change mean "as before". */
    public enum Partial {
        OFF,
        ABSENT,
        NULL_OR_ABSENT
    }

    /** The unit of times that are written as numbers. */
    public enum Unit {
        SECONDS(9),
        MILLIS(6),
        MICROS(3),
        NANOS(0);

        /** The power of ten that turns it into nanoseconds. */
        public final int scale;

        Unit(int scale) {
            this.scale = scale;
        }
    }

    /** A column, and the input field or dotted path that it is read from. */
    public record Column(String name, LogicalType type, String from) implements Serializable {}

    /** How times are written. */
    public record Times(
            ZoneId zone, @Nullable Unit unit, @Nullable String pattern) implements Serializable {}

    /** How CSV files are written. With no delimiter, the one that yields the columns is taken. */
    public record Csv(
            @JsonProperty("delimiter") @Nullable Character delimiter,
            @JsonProperty("decimal") char decimal,
            @JsonProperty("encoding") String encoding,
            @JsonProperty("nullLiteral") @Nullable String nullLiteral)
            implements Serializable {}

    /** The connector's settings of the same names, which only matter where records carry no schema. */
    public record Debezium(
            @JsonProperty("timeMode") TimeMode timeMode,
            @JsonProperty("decimalMode") DecimalMode decimalMode,
            @JsonProperty("binaryMode") BinaryMode binaryMode,
            @JsonProperty("placeholder") String placeholder)
            implements Serializable {
        public static final Debezium DEFAULTS =
                new Debezium(TimeMode.ADAPTIVE, DecimalMode.PRECISE, BinaryMode.BYTES, "__debezium_unavailable_value");
    }

    /** Debezium's {@code time.precision.mode}. */
    public enum TimeMode {
        ADAPTIVE,
        ADAPTIVE_TIME_MICROSECONDS,
        CONNECT,
        ISOSTRING,
        MICROSECONDS,
        NANOSECONDS
    }

    /** Debezium's {@code decimal.handling.mode}. */
    public enum DecimalMode {
        PRECISE,
        STRING,
        DOUBLE
    }

    /** Debezium's {@code binary.handling.mode}. */
    public enum BinaryMode {
        BYTES,
        BASE64,
        BASE64_URL_SAFE,
        HEX
    }

    /** The column that a setting means by a name: the one of that name, or the one read from that field. */
    public static Optional<Column> columnOf(List<Column> columns, String field) {
        return columns.stream()
                .filter(column -> Fields.fold(column.name).equals(Fields.fold(field)))
                .findFirst()
                .or(() -> columns.stream()
                        .filter(column -> Fields.fold(column.from).equals(Fields.fold(field)))
                        .findFirst());
    }

    /** Throws {@link BadRecordException} for a time that no change may have. {@code heard} may be {@link Micros#NONE}. */
    public void checkTime(long at, long heard) {
        if (at >= Math.min(openEnd, Micros.END_OF_TIME)) {
            throw new BadRecordException("the time " + Display.time(at) + " is not before the open end.");
        }
        if (maxFuture != null && heard != Micros.NONE && (at - heard) / 1000 > maxFuture.toMillis()) {
            throw new BadRecordException("the time " + Display.time(at) + " is further than max-future past "
                    + Display.time(heard) + ", when the record was sent or loaded.");
        }
    }

    /** Text that differs whenever the same bytes could be read differently. */
    public String signature() {
        Map<String, Set<String>> deletes = new TreeMap<>();
        deleteWhen.forEach((field, values) -> deletes.put(field, new TreeSet<>(values)));
        return Json.write(Arrays.asList(
                format,
                columns.stream()
                        .map(column -> List.of(column.name, column.type.asSummaryString(), column.from))
                        .toList(),
                time,
                sequence,
                until,
                deletes,
                partial,
                Arrays.asList(times.zone.getId(), times.unit, times.pattern),
                csv,
                debezium));
    }
}
