package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.MessageDecoders;
import io.annals.connectors.formats.avro.AvroPayloads;
import io.annals.connectors.formats.avro.SchemaRegistry;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.connectors.kafka.RecordHandler;
import io.annals.core.journal.Origin;
import io.annals.job.pipeline.TableSpec;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Decodes one table's Kafka records, in the source's own thread. */
final class TopicHandler implements RecordHandler<StreamItem> {
    private final InputOptions options;
    private final Payloads payloads;
    private final EntryPacker packer;
    private final WarningReporter warnings;
    private @Nullable MessageDecoder decoder;
    private long epoch;

    /** The registry is null unless the format needs one. */
    TopicHandler(StreamSpec spec, TableSpec table, @Nullable SchemaRegistry registry, MetricGroup metrics) {
        options = table.options();
        payloads = options.format().isAvro()
                ? new AvroPayloads(requireNonNull(registry), options.debezium())
                : Payloads.JSON;
        packer = new EntryPacker(spec, table.onBadRecord(), metrics);
        warnings = new WarningReporter(metrics, spec.name());
    }

    @Override
    public void begin(long of) {
        epoch = of;
        decoder = MessageDecoders.create(options, packer.begin(epoch), payloads, warnings);
    }

    @Override
    public void handle(MessageDecoder.Message message, int partition, long offset, Consumer<StreamItem> out) {
        Origin origin = new Origin(epoch, 0, message.topic(), partition, offset, System.currentTimeMillis() * 1000);
        requireNonNull(decoder).decode(message, origin, entry -> out.accept(packer.pack(entry)));
    }

    @Override
    public StreamItem paused(long checkpoint, int readers) {
        return new StreamItem.Paused(checkpoint, readers);
    }
}
