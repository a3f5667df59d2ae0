package io.annals.connectors.formats;

import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Origin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Records that hold a row's fields directly. A tombstone deletes its key, at its Kafka timestamp. */
final class PlainMessages extends Messages {
    private final Payloads payloads;
    private final List<Reading.Column> key;
    private final Fields keyFields = new Fields(field -> {});

    PlainMessages(Reading reading, Layout layout, EntryDecoder entries, Payloads payloads) {
        super(entries);
        this.payloads = payloads;
        key = layout.keyColumns().stream()
                .map(column ->
                        Reading.columnOf(reading.columns(), column.name()).orElseThrow())
                .toList();
        key.forEach(column -> keyFields.alias(keyFields.slot(column.from()), column.name()));
    }

    @Override
    List<Entry> decode(Message message, Origin origin) {
        if (message.value() != null) {
            slots = payloads.slots(message, entries.fields());
            return List.of(entries.change(slots, origin, message.heard()));
        }
        if (message.key() == null) {
            throw new BadRecord("the record has neither a key nor a value.");
        }
        Object given = payloads.key(message);
        Map<String, @Nullable Object> fields = new HashMap<>();
        if (given instanceof Map<?, ?> record) {
            Object[] values = keyFields.read(record);
            key.forEach(column -> fields.put(column.from(), values[keyFields.slot(column.from())]));
        } else if (key.size() == 1) {
            fields.put(key.get(0).from(), given);
        } else {
            throw new BadRecord(
                    "the tombstone's key is one value, but the table's key has " + key.size() + " columns.");
        }
        slots = entries.fields().read(fields);
        long time = EntryDecoder.kafkaTime(message.heard());
        return List.of(entries.change(Entry.Kind.DELETE, slots, origin, time, Entry.NO_SEQUENCE, time));
    }
}
