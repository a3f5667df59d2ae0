package io.annals.job.stream;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.history.HistoryWriter;
import java.io.IOException;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Writes upserts to the history's files, and passes each round's files on to be committed. */
public final class HistoryOperator extends AbstractStreamOperator<WriteResult>
        implements OneInputStreamOperator<Upsert, WriteResult> {
    private final Target target;
    private transient HistoryWriter writer;

    public HistoryOperator(Target target) {
        this.target = target;
    }

    @Override
    public void open() {
        writer = new HistoryWriter(target);
    }

    @Override
    public void processElement(StreamRecord<Upsert> record) throws IOException {
        Upsert upsert = record.getValue();
        if (upsert.old() != null) {
            writer.remove(upsert.old());
        }
        if (upsert.now() != null) {
            writer.add(upsert.now());
        }
        if (upsert.equals(Upsert.END_OF_ROUND)) {
            output.collect(new StreamRecord<>(writer.finish()));
        }
    }

    @Override
    public void close() throws Exception {
        super.close();
        if (writer != null) {
            writer.close();
        }
    }
}
