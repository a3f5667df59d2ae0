package io.annals.connectors.formats;

import io.annals.connectors.formats.debezium.DebeziumDecoder;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.PlainDecoder;
import io.annals.core.replay.Warning;
import io.annals.core.row.TableSchema;
import java.util.function.Consumer;

/** Picks the decoder for a table's format. */
public final class MessageDecoders {
    private MessageDecoders() {}

    public static MessageDecoder create(
            InputOptions options, TableSchema tableSchema, Payloads payloads, Consumer<Warning> warnings) {
        EntryDecoder entries = new EntryDecoder(options, tableSchema, null, warnings);
        return options.format().isDebezium()
                ? new DebeziumDecoder(options, tableSchema, entries, payloads)
                : new PlainDecoder(options, tableSchema, entries, payloads);
    }
}
