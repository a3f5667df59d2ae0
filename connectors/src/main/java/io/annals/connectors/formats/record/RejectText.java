package io.annals.connectors.formats.record;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.UnreadableValue;
import io.annals.core.row.Names;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** What a reject keeps of its record. */
final class RejectText {
    private static final int MAX_BYTES = 64 << 10;
    private static final String WITHHELD = "(value withheld)";

    /** The texts in a Debezium event that say what and where it is. Any other, such as source.query, may quote the row. */
    private static final Pattern PLACE_OF_EVENT = Pattern.compile("op|version|connector|name|snapshot|db|schema|table"
            + "|collection|keyspace|sequence|file|gtid|txId|rs_id|(commit_|change_)?(lsn|scn)");

    private RejectText() {}

    /** The start of a record as text. What is not UTF-8 is kept as base64, so that nothing is lost. */
    static String of(byte[] raw) {
        int length = Math.min(raw.length, MAX_BYTES);
        while (length > 0 && length < raw.length && (raw[length] & 0xC0) == 0x80) {
            length--;
        }
        byte[] start = Arrays.copyOf(raw, Math.min(raw.length, MAX_BYTES / 4 * 3 - 6));
        return JsonValues.utf8(raw, length)
                .orElseGet(() -> "base64:" + Base64.getEncoder().encodeToString(start));
    }

    /**
     * The record as JSON, less every field at any depth that has the name of a private one. A field that the table does
     * not read keeps only its name, since it may be a private one under another name, or quote one. Nothing is kept of a
     * record whose fields cannot be told apart.
     */
    static String without(InputOptions options, Fields wanted, Supplier<@Nullable Object> record) {
        Set<String> hidden = options.privacy()
                .fields()
                .flatMap(path -> Stream.of(path, StringUtils.substringBefore(path, ".")))
                .map(Names::fold)
                .collect(Collectors.toSet());
        try {
            if (!(record.get() instanceof Map<?, ?> fields)) {
                return "";
            }
            Map<?, ?> read = options.format().isDebezium() && fields.get("source") instanceof Map
                    ? ofEvent(fields, wanted)
                    : wanted.onlyWanted(fields, WITHHELD);
            return of(JsonValues.write(requireNonNull(scrub(read, hidden))).getBytes(UTF_8));
        } catch (BadRecordException e) {
            return "";
        }
    }

    private static Map<?, ?> ofEvent(Map<?, ?> event, Fields wanted) {
        Map<String, @Nullable Object> kept = placeOf(event);
        kept.put("source", placeOf((Map<?, ?>) requireNonNull(event.get("source"))));
        for (String image : List.of("before", "after")) {
            if (event.get(image) instanceof Map<?, ?> row) {
                kept.put(image, wanted.onlyWanted(row, WITHHELD));
            }
        }
        return kept;
    }

    private static Map<String, @Nullable Object> placeOf(Map<?, ?> block) {
        Map<String, @Nullable Object> kept = new HashMap<>();
        block.forEach((key, value) -> {
            String name = String.valueOf(key);
            boolean harmless = value == null
                    || Numeral.isNumber(value)
                    || value instanceof Boolean
                    || (value instanceof String && PLACE_OF_EVENT.matcher(name).matches());
            kept.put(name, harmless ? value : WITHHELD);
        });
        return kept;
    }

    private static @Nullable Object scrub(@Nullable Object value, Set<String> hidden) {
        if (value instanceof Map<?, ?> fields) {
            Map<String, @Nullable Object> kept = new HashMap<>();
            fields.forEach((name, inner) -> {
                String folded = Names.fold(String.valueOf(name));
                if (!hidden.contains(folded) && !hidden.contains(StringUtils.substringBefore(folded, "."))) {
                    kept.put(String.valueOf(name), scrub(inner, hidden));
                }
            });
            return kept;
        } else if (value instanceof List<?> list) {
            return list.stream().map(each -> scrub(each, hidden)).toList();
        }
        // Text may be a record of its own, as when a producer has encoded an event twice.
        boolean opaque = value instanceof UnreadableValue
                || (value instanceof String text
                        && text.contains("{")
                        && hidden.stream().anyMatch(Names.fold(text)::contains));
        return opaque ? WITHHELD : value;
    }
}
