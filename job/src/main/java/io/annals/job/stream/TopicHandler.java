package io.annals.job.stream;

import io.annals.connectors.TableFailure;
import io.annals.connectors.UserException;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.kafka.RecordHandler;
import io.annals.connectors.kafka.SourceCommand;
import io.annals.job.operator.ClassUnloading;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.metrics.MetricGroup;

/** Gives each Kafka record to its table's reader, in the source's own thread. Under a pattern, a table that cannot go on stops alone. */
final class TopicHandler implements RecordHandler<StreamItem> {
    private final EntrySpec spec;
    private final Payloads payloads;
    private final MetricGroup metrics;
    private final Map<String, TableReader> byTable = new HashMap<>();

    /** Only the tables that are being read. */
    private final Map<String, TableReader> byTopic = new HashMap<>();

    private final Set<TableReader> holding = new HashSet<>();

    TopicHandler(EntrySpec spec, SourceReaderContext reader) {
        ClassUnloading.arrange(reader.getUserCodeClassLoader());
        this.spec = spec;
        this.metrics = reader.metricGroup();
        this.payloads = spec.entry().payloads();
    }

    @Override
    public void begin(SourceCommand.Read read) {
        TableReader reader =
                byTable.computeIfAbsent(read.table(), table -> new TableReader(spec, read, payloads, metrics));
        reader.begin(read);
        read.ids().keySet().forEach(topic -> byTopic.put(topic, reader));
    }

    @Override
    public void handle(MessageDecoder.Message message, int partition, long offset, Consumer<StreamItem> out) {
        TableReader reader = byTopic.get(message.topic());
        if (reader == null) {
            return;
        }
        try {
            if (reader.handle(message, partition, offset, out)) {
                holding.add(reader);
            }
        } catch (RuntimeException e) {
            fail(reader, e, out);
        }
    }

    @Override
    public void flush(Consumer<StreamItem> out) {
        for (TableReader reader : holding) {
            try {
                reader.flush(out);
            } catch (RuntimeException e) {
                fail(reader, e, out);
            }
        }
        holding.clear();
    }

    @Override
    public void fail(String topic, UserException problem, Consumer<StreamItem> out) {
        TableReader reader = byTopic.get(topic);
        if (reader != null) {
            fail(reader, problem, out);
        }
    }

    @Override
    public StreamItem paused(String table, long checkpoint, int readers) {
        Optional.ofNullable(byTable.get(table)).ifPresent(this::stop);
        return new StreamItem.Paused(table, checkpoint, readers);
    }

    private void fail(TableReader reader, RuntimeException problem, Consumer<StreamItem> out) {
        TableFailure failure = spec.parkOrThrow(reader.table(), problem);
        stop(reader);
        out.accept(new StreamItem.Failed(reader.table(), failure));
    }

    private void stop(TableReader reader) {
        reader.stop();
        byTopic.values().removeIf(reader::equals);
    }
}
