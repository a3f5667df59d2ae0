package io.annals.connectors.kafka;

import io.annals.connectors.formats.record.MessageDecoder;
import java.io.Serializable;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;

/** Turns the records that one reader gets into the job's elements. */
public interface RecordHandler<T> {
    /** Makes one for each reader. */
    interface Factory<T> extends Serializable {
        RecordHandler<T> create(MetricGroup metrics);
    }

    /** The records from here on are read in this epoch. */
    void begin(long epoch);

    void handle(MessageDecoder.Message message, int partition, long offset, Consumer<T> out);

    /** The element that says that this one of so many readers has emitted nothing since a checkpoint's barrier. */
    T paused(long checkpoint, int readers);
}
