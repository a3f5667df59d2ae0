package io.annals.connectors.iceberg.journal;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.RollingDataWriter;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Offsets;
import io.annals.core.journal.Origin;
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
    private final RollingDataWriter files;
    private final Map<TopicPartition, Long> offsets = new HashMap<>();
    private @Nullable Origin last;
    private int format = 1;

    public JournalWriter(Target target) {
        table = target.journal();
        rows = new JournalRows(target.tableSchema());
        files = new RollingDataWriter(table);
    }

    public void write(JournalEntry entry) {
        if (entry.kind() != JournalEntry.Kind.SKIPPED) {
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
    public WriteResult finish() {
        noteLast();
        WriteResult written =
                new WriteResult(WriteResult.json(table, files.finish()), Offsets.of(offsets), format, List.of());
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
