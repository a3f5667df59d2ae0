package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.AvroPayloads;
import io.annals.connectors.formats.Messages;
import io.annals.connectors.formats.OnBadRecord;
import io.annals.connectors.formats.Payloads;
import io.annals.connectors.formats.Reading;
import io.annals.connectors.formats.SchemaRegistry;
import io.annals.connectors.formats.Warnings;
import io.annals.connectors.iceberg.Target;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Erasures;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Micros;
import io.annals.connectors.rows.Origin;
import io.annals.connectors.rows.WireType;
import java.io.Serializable;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Decodes Kafka records into journal entries, in the source's own thread. */
public final class RecordDecoder implements KafkaRecordDeserializationSchema<Entry> {
    /** How a table reads. The registry is null unless the format needs one. */
    public record Settings(Reading reading, @Nullable SchemaRegistry registry, OnBadRecord onBad)
            implements Serializable {}

    private final Settings settings;
    private final String table;
    private final Layout layout;
    private final long epoch;
    private final Erasures erasures;
    private transient Messages messages;

    public RecordDecoder(Settings settings, Target target, Erasures erasures) {
        this.erasures = erasures;
        this.settings = settings;
        this.table = target.name();
        this.layout = target.layout();
        this.epoch = target.epoch();
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) {
        Reading reading = settings.reading;
        Payloads payloads = reading.format().isAvro()
                ? new AvroPayloads(requireNonNull(settings.registry), reading.debezium())
                : Payloads.JSON;
        messages = Messages.of(reading, layout, payloads, new Warnings(context.getMetricGroup(), table));
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Entry> out) {
        Origin origin = new Origin(
                epoch, 0, record.topic(), record.partition(), record.offset(), System.currentTimeMillis() * 1000);
        messages.decode(message(record), origin, decoded -> {
            Entry entry = erasures.censor(decoded);
            settings.onBad.check(entry);
            out.collect(entry);
        });
    }

    @Override
    public TypeInformation<Entry> getProducedType() {
        return WireType.ENTRY;
    }

    String table() {
        return table;
    }

    static Messages.Message message(ConsumerRecord<byte[], byte[]> record) {
        long heard =
                record.timestamp() < 0 ? Micros.NONE : Math.min(record.timestamp(), Micros.END_OF_TIME / 1000) * 1000;
        return new Messages.Message(record.key(), record.value(), heard, record.topic(), name -> {
            Header header = record.headers().lastHeader(name);
            return header == null ? null : header.value();
        });
    }
}
