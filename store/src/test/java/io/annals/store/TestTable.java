package io.annals.store;

import io.annals.core.Clock;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import io.annals.core.schema.Privacy;
import io.annals.core.source.Offsets;
import io.annals.core.timeline.Version;
import io.annals.store.catalog.CatalogSettings;
import io.annals.store.catalog.Lineage;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.Committable;
import io.annals.store.commit.LiveTable;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.history.HistoryWriter;
import io.annals.store.iceberg.IcebergCommitter;
import io.annals.store.iceberg.IcebergStore;
import io.annals.store.journal.JournalWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Types;

/** A history and its journal in an embedded catalog, claimed. Its key is the first column, {@code id}. */
public final class TestTable implements AutoCloseable {
    public final IcebergStore store;
    public final StoreWriter writer;

    /** The columns are a Flink SQL row's fields. */
    public TestTable(Path warehouse, String columns, Map<String, String> properties) {
        Types.StructType struct = FlinkSchemaUtil.convert(
                        LogicalTypeParser.parse("ROW<" + columns + ">", TestTable.class.getClassLoader()))
                .asStructType();
        Tracking tracking = new Tracking(
                struct.fields().stream().map(Types.NestedField::name).toList(),
                List.of(),
                List.of(),
                false,
                false,
                Micros.NONE,
                null,
                null,
                null);
        Validity validity = Validity.of("valid_from", "valid_to");
        store = new IcebergStore(
                CatalogSettings.embedded(warehouse),
                new TableDefinition(
                        "shop.items",
                        struct,
                        List.of("id"),
                        validity,
                        tracking,
                        List.of(),
                        properties,
                        null,
                        Privacy.NONE,
                        Lineage.NONE));
        writer = claim();
    }

    /** Seeded anew, or by -Dseed. The seed is printed, so that a failure can be had again. */
    public static Random random(String test) {
        long seed = Long.getLong("seed", new Random().nextLong());
        System.out.println(test + " runs with -Dseed=" + seed);
        return new Random(seed);
    }

    /** A further claim, which fences the one before. */
    public StoreWriter claim() {
        Heartbeat heartbeat = new Heartbeat("test", HeartbeatRecord.Role.COMMAND, WriterProcess.LOCAL);
        try (StoreSnapshot seen = store.openOrCreate()) {
            return new Claim(seen, heartbeat).newEpoch(TakeoverPolicy.RESPECT);
        } finally {
            heartbeat.stop(HeartbeatRecord.State.ENDED);
        }
    }

    public StoreSnapshot tables() {
        writer.committer().refresh();
        return writer.snapshot();
    }

    public LiveTable live(TableRole role) {
        return ((IcebergCommitter) writer.committer()).live(role);
    }

    public Table historyTable() {
        return live(TableRole.HISTORY).table();
    }

    public Table journalTable() {
        return live(TableRole.JOURNAL).table();
    }

    public void commit(Committable commit) {
        writer.commit(commit, List.of(Prepared.of(commit.written())), null);
    }

    /** Files with a change and an open version at time 0 for each row, in place of those of the earlier rows. Both are sorted by key. */
    public WriteResult write(List<byte[]> rows, List<byte[]> earlier) {
        return write(rows, earlier, KeyGroups.ALL);
    }

    public WriteResult write(List<byte[]> rows, List<byte[]> earlier, KeyGroups groups) {
        TableSchema tableSchema = tables().tableSchema();
        Function<byte[], Version> version = row -> new Version(tableSchema.keyOf(row), 0, Version.OPEN, row);
        try (JournalWriter journal = tables().target().journalWriter(groups);
                HistoryWriter history = tables().target().historyWriter(groups, Clock.SYSTEM)) {
            earlier.forEach(row -> history.remove(version.apply(row)));
            for (byte[] row : rows) {
                journal.write(ChangeEntry.of(ChangeEntry.Kind.CHANGE, new Origin(1, 0, "topic", 0, 0, 0), 0, row));
                history.add(version.apply(row));
            }
            return WriteResult.of(journal.finish(), Offsets.NONE).and(WriteResult.of(history.finish()));
        }
    }

    /** The next commit of a job. */
    public Committable next(WriteResult written) {
        return tables().position().next("run", written, Set.of());
    }

    public List<byte[]> history() {
        List<byte[]> rows = new ArrayList<>();
        tables().scanHistory().readAll(stored -> rows.add(stored.version().row()));
        return rows;
    }

    /** Rows of two whole numbers: each of the ids, and the value. */
    public static List<byte[]> rows(IntStream ids, long value) {
        RowBuilder row = new RowBuilder();
        return ids.mapToObj(id -> {
                    row.add(id);
                    row.add(value);
                    return row.build();
                })
                .toList();
    }

    @Override
    public void close() {
        writer.close();
    }
}
