package io.annals.connectors.iceberg;

import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Origin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Writes entries to files of the journal, and notes how far each Kafka partition has been read. */
public final class JournalWriter implements AutoCloseable {
    private final Table table;
    private final JournalRows rows;
    private final DataFiles files;
    private final Map<TopicPartition, Long> offsets = new HashMap<>();
    private @Nullable Origin last;
    private int format = 1;

    public JournalWriter(Target target) {
        table = target.journal();
        rows = new JournalRows(target.layout());
        files = new DataFiles(table);
    }

    public void write(Entry entry) {
        if (entry.kind() != Entry.Kind.SKIPPED) {
            files.write(rows.cells(entry));
            format = Math.max(format, entry.format());
        }
    }

    /** Notes that a Kafka record has been read. */
    public void passed(Origin origin) {
        if (last != null
                && (last.partition() != origin.partition() || !last.source().equals(origin.source()))) {
            noteLast();
        }
        last = origin;
    }

    /** Closes the files, and hands over all since the last call. */
    public Written finish() {
        noteLast();
        Written written = new Written(Written.json(table, files.finish()), Offsets.of(offsets), format, List.of());
        offsets.clear();
        return written;
    }

    @Override
    public void close() {
        files.close();
    }

    private void noteLast() {
        if (last != null) {
            offsets.put(new TopicPartition(last.source(), last.partition()), last.position() + 1);
            last = null;
        }
    }
}
