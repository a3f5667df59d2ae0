package io.annals.connectors;

import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.iceberg.catalog.CatalogSettings;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableDefinition;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.Committable;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.commit.WriterSession;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Offsets;
import io.annals.core.journal.Origin;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import io.annals.core.schema.Privacy;
import io.annals.core.timeline.Version;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.iceberg.types.Types;

/** A history and its journal in an embedded catalog, claimed. Its key is the first column, {@code id}. */
public final class TestTable implements AutoCloseable {
    public final TableLocator locator;
    private final WriterSession session;

    /** The columns are a Flink SQL row's fields. */
    public TestTable(Path warehouse, String columns, Map<String, String> properties) {
        Types.StructType struct = ColumnTypes.stored(columns(columns));
        Tracking tracking = new Tracking(
                struct.fields().stream().map(Types.NestedField::name).toList(),
                List.of(),
                List.of(),
                false,
                false,
                Micros.NONE,
                null,
                null);
        Validity validity = Validity.of("valid_from", "valid_to");
        locator = new TableLocator(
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
                        Privacy.NONE));
        session = claim();
    }

    /** Seeded anew, or by -Dseed. The seed is printed, so that a failure can be had again. */
    public static Random random(String test) {
        long seed = Long.getLong("seed", new Random().nextLong());
        System.out.println(test + " runs with -Dseed=" + seed);
        return new Random(seed);
    }

    public static List<Column> columns(String fields) {
        return ((RowType) LogicalTypeParser.parse("ROW<" + fields + ">", TestTable.class.getClassLoader()))
                .getFields().stream()
                        .map(field -> new Column(field.getName(), field.getType(), field.getName()))
                        .toList();
    }

    /** A further claim, which fences the one before. */
    public WriterSession claim() {
        Heartbeat heartbeat = new Heartbeat("test", Beat.Role.COMMAND);
        try (HistoryTables seen = locator.openOrCreate()) {
            return WriterSession.claim(seen, heartbeat, TakeoverPolicy.RESPECT);
        } finally {
            heartbeat.stop(Beat.State.ENDED);
        }
    }

    public HistoryTables tables() {
        return session.tables();
    }

    public TableCommit commits() {
        return new TableCommit(tables(), session.fence());
    }

    /** Files with a change and an open version at time 0 for each row, in place of those of the earlier rows. Both are sorted by key. */
    public WriteResult write(List<byte[]> rows, List<byte[]> earlier) {
        return write(rows, earlier, KeyGroups.ALL);
    }

    public WriteResult write(List<byte[]> rows, List<byte[]> earlier, KeyGroups groups) {
        try (JournalWriter journal = tables().target().journalWriter(groups);
                HistoryWriter history = tables().target().historyWriter(groups)) {
            earlier.forEach(row -> history.remove(version(row)));
            for (byte[] row : rows) {
                journal.write(ChangeEntry.of(ChangeEntry.Kind.CHANGE, new Origin(1, 0, "topic", 0, 0, 0), 0, row));
                history.add(version(row));
            }
            return WriteResult.of(journal.finish(), Offsets.NONE).and(WriteResult.of(history.finish()));
        }
    }

    /** The next commit of a job. */
    public Committable next(WriteResult written) {
        return CommitPosition.of(tables()).next("run", written);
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
        session.close();
    }

    private Version version(byte[] row) {
        return new Version(tables().tableSchema().keyOf(row), 0, Version.OPEN, row);
    }
}
