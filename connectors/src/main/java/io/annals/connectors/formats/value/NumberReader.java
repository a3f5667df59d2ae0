package io.annals.connectors.formats.value;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/** Reads numbers from raw values, exactly or not at all. */
public final class NumberReader {
    private static final int MAX_DIGITS = 1000;
    private static final Map<String, Double> SPECIAL = Map.of(
            "nan", Double.NaN,
            "infinity", Double.POSITIVE_INFINITY,
            "+infinity", Double.POSITIVE_INFINITY,
            "inf", Double.POSITIVE_INFINITY,
            "-infinity", Double.NEGATIVE_INFINITY,
            "-inf", Double.NEGATIVE_INFINITY);

    private final LogicalType type;
    /** The decimal mark of a CSV file; null for other input. */
    private final @Nullable Character decimalMark;

    public NumberReader(LogicalType type, @Nullable Character decimalMark) {
        this.type = type;
        this.decimalMark = decimalMark;
    }

    /** A whole number of at most {@code max}, and at least its complement. */
    public long whole(Object raw, long max) {
        long value;
        try {
            value = raw instanceof Long number ? number : scaled(raw, 19, 0).longValueExact();
        } catch (ArithmeticException e) {
            throw tooLarge(raw);
        }
        if (value > max || value < ~max) {
            throw tooLarge(raw);
        }
        return value;
    }

    public BigDecimal scaled(Object raw, int precision, int scale) {
        BigDecimal value = exact(raw);
        if (value.signum() == 0) {
            return BigDecimal.ZERO.setScale(scale);
        }
        if ((long) value.precision() - value.scale() > precision - scale) {
            throw tooLarge(raw);
        }
        if (value.scale() > scale && value.stripTrailingZeros().scale() > scale) {
            throw BadRecordException.of(
                    raw, "has more decimals than " + name() + " keeps", "Declare a type that holds them.");
        }
        return value.setScale(scale, RoundingMode.UNNECESSARY);
    }

    public Number floating(Object raw) {
        boolean single = type.is(LogicalTypeRoot.FLOAT);
        Double special = SPECIAL.get(raw.toString().strip().toLowerCase(Locale.ROOT));
        if (special != null) {
            return single ? (Number) special.floatValue() : special;
        }
        BigDecimal exact = exact(raw);
        Number value = single ? (Number) Float.parseFloat(exact.toString()) : (Number) exact.doubleValue();
        if (Double.isInfinite(value.doubleValue()) || (value.doubleValue() == 0 && exact.signum() != 0)) {
            throw tooLarge(raw);
        }
        return value;
    }

    private BigDecimal exact(Object raw) {
        if (raw instanceof BigDecimal decimal) {
            return decimal;
        } else if (raw instanceof Long number) {
            return BigDecimal.valueOf(number);
        }
        String text = raw instanceof Number || raw instanceof Numeral || raw instanceof String
                ? raw.toString().strip()
                : "";
        boolean commas = decimalMark != null && decimalMark == ',' && raw instanceof String;
        if (commas && text.contains(".")) {
            throw notOfType(raw, "csv.decimal is \",\", so a point has no place in it.");
        }
        try {
            if (text.length() > MAX_DIGITS) {
                throw tooLarge(raw);
            }
            return new BigDecimal(commas ? text.replace(',', '.') : text);
        } catch (NumberFormatException e) {
            throw notOfType(raw, hint(text, commas));
        }
    }

    private String hint(String text, boolean commas) {
        if (decimalMark != null && !commas && text.matches("[-+]?\\d+,\\d+")) {
            return "If commas mark decimals here, set csv.decimal to \",\".";
        }
        return text.matches(".*\\d.*")
                ? "Write numbers with no separators or units."
                : decimalMark == null ? "" : "If it means null, set csv.null-literal.";
    }

    private BadRecordException notOfType(Object raw, String hint) {
        return BadRecordException.of(raw, "is not " + name(), hint);
    }

    private BadRecordException tooLarge(Object raw) {
        return BadRecordException.of(raw, "does not fit " + name(), "Declare a wider type.");
    }

    private String name() {
        return ColumnTypes.describe(type);
    }
}
