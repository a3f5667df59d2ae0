package io.annals.job.stream;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.lookup.FileIndexes;
import io.annals.connectors.iceberg.maintenance.FileOwner;
import io.annals.connectors.iceberg.maintenance.Landings;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Truncate;
import io.annals.job.stream.state.RoundWriter;
import io.annals.job.stream.state.TimelineState;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** One table in one timeline subtask, from a catch-up to the next. It follows the columns that readers add, and applies truncates. */
final class TableTimelines implements AutoCloseable {
    /** What stays the same across a table's epochs. */
    record Context(
            EntrySpec spec,
            String table,
            KeyGroups groups,
            TimelineState state,
            RoundWriter.Counters counters,
            RoundWriter.Observer observer,
            Landings landings,
            Counter maintenanceFailures,
            FileIndexes indexes) {}

    private final Context context;
    private final long epoch;
    private final FileOwner owner;
    private final Set<List<Object>> heard = new HashSet<>();
    private final List<ControlEntry> due = new ArrayList<>();
    private HistoryTables tables;

    /** With the truncates and the source's tables that the timelines have had, which the journal may not have yet. */
    private ControlEntries control;

    private int neededSchema;
    private @Nullable RoundWriter writer;
    private boolean failed;

    /** The timelines must be level with the tables. */
    TableTimelines(Context context, HistoryTables tables, ControlEntries control) {
        this.context = context;
        this.tables = tables;
        this.control = control;
        this.epoch = tables.epoch();
        owner = new FileOwner(
                tables, context.groups, context.indexes, context.landings, context.maintenanceFailures::inc);
    }

    String table() {
        return context.table;
    }

    /** The next round has an entry that was decoded to this schema. */
    void expect(int schema) {
        neededSchema = Math.max(neededSchema, schema);
    }

    /** Takes a truncate or a table of the source. Each comes once for each key group. */
    void add(ControlEntry entry) {
        if (heard.add(List.of(entry.getClass(), entry.origin()))) {
            due.add(entry);
        }
    }

    /** The writer of the next round. */
    RoundWriter writer() {
        if (neededSchema > tables.journal().schema().schemaId()) {
            HistoryTables wider = context.spec.open(context.table, epoch, List.of());
            closeWriter();
            tables.close();
            tables = wider;
            owner.follow(wider);
            control = new ControlEntries(tables.tableSchema(), control.entries());
        }
        if (writer == null) {
            writer = new RoundWriter(
                    tables.target(),
                    control,
                    context.groups,
                    context.state,
                    context.counters,
                    context.observer,
                    context.spec.entry().table().onBadRecord());
        }
        return writer;
    }

    void endRound() {
        owner.add(writer().finish());
    }

    /** Makes a round of the truncates that have come, or that a second table of the source gives another meaning. */
    void applyTruncates(Sorter.Budget budget) {
        if (!due.isEmpty()) {
            ControlEntries before = control;
            control = control.with(due);
            due.clear();
            closeWriter();
            List<Truncate> truncates = control.truncatesToApplySince(before);
            if (!truncates.isEmpty()) {
                writer().truncate(truncates, budget);
                endRound();
            }
        }
    }

    /** Gives up after a round has failed, and deletes the files that have not gone to the committer. */
    void fail() {
        failed = true;
        if (writer != null) {
            writer.abandon();
        }
        closeWriter();
        owner.abandon();
    }

    /** If it has, it takes no further entry. The next catch-up replaces it. */
    boolean hasFailed() {
        return failed;
    }

    FileOwner owner() {
        return owner;
    }

    @Override
    public void close() {
        closeWriter();
        owner.close();
        tables.close();
    }

    private void closeWriter() {
        IOUtils.closeQuietly(writer);
        writer = null;
    }
}
