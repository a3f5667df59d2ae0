package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.WireType;
import io.annals.connectors.formats.MessageDecoders;
import io.annals.connectors.formats.avro.AvroPayloads;
import io.annals.connectors.formats.avro.SchemaRegistry;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Decodes Kafka records into journal entries, in the source's own thread. */
public final class RecordDecoder implements KafkaRecordDeserializationSchema<JournalEntry> {
    /** How a table reads. The registry is null unless the format needs one. */
    public record Settings(InputOptions options, @Nullable SchemaRegistry registry, OnBadRecord onBad)
            implements Serializable {}

    private final Settings settings;
    private final String table;
    private final TableSchema tableSchema;
    private final long epoch;
    private final Erasures erasures;
    private transient MessageDecoder messages;

    public RecordDecoder(Settings settings, Target target, Erasures erasures) {
        this.erasures = erasures;
        this.settings = settings;
        this.table = target.name();
        this.tableSchema = target.tableSchema();
        this.epoch = target.epoch();
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) {
        InputOptions options = settings.options;
        Payloads payloads = options.format().isAvro()
                ? new AvroPayloads(requireNonNull(settings.registry), options.debezium())
                : Payloads.JSON;
        messages = MessageDecoders.create(
                options, tableSchema, payloads, new WarningReporter(context.getMetricGroup(), table));
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<JournalEntry> out) {
        Origin origin = new Origin(
                epoch, 0, record.topic(), record.partition(), record.offset(), System.currentTimeMillis() * 1000);
        messages.decode(message(record), origin, decoded -> {
            JournalEntry entry = erasures.censor(decoded);
            settings.onBad.check(entry);
            out.collect(entry);
        });
    }

    @Override
    public TypeInformation<JournalEntry> getProducedType() {
        return WireType.ENTRY;
    }

    String table() {
        return table;
    }

    static MessageDecoder.Message message(ConsumerRecord<byte[], byte[]> record) {
        long heard =
                record.timestamp() < 0 ? Micros.NONE : Math.min(record.timestamp(), Micros.END_OF_TIME / 1000) * 1000;
        return new MessageDecoder.Message(record.key(), record.value(), heard, record.topic(), name -> {
            Header header = record.headers().lastHeader(name);
            return header == null ? null : header.value();
        });
    }
}
