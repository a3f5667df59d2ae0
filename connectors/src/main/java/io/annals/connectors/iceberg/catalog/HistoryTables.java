package io.annals.connectors.iceberg.catalog;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Offsets;
import io.annals.core.row.KeySelection;
import io.annals.core.row.TableSchema;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * A history and its journal, as they stand in a catalog, seen through today's pipeline file. Opening them refuses a
 * file that they cannot follow, and changes nothing. Every change goes through a writer's session.
 */
public final class HistoryTables implements AutoCloseable {
    private final TableLocator locator;
    private final Table journal;
    private final @Nullable Table history;
    private final SchemaEvolution evolution;
    private final TableSchema tableSchema;
    private final SharedCatalog catalog;

    HistoryTables(TableLocator locator, Table journal, @Nullable Table history) {
        this.locator = locator;
        this.journal = journal;
        this.history = history;
        evolution = new SchemaEvolution(locator.definition(), journal);
        evolution.check(history);
        tableSchema = evolution.tableSchema();
        catalog = new SharedCatalog(locator.catalog());
    }

    /** The same tables, to be closed apart from these. */
    public HistoryTables share() {
        return new HistoryTables(locator, journal, history);
    }

    public TableLocator locator() {
        return locator;
    }

    public String name() {
        return locator.name();
    }

    /** The schema as it was at opening, with the pipeline file's edits. */
    public TableSchema tableSchema() {
        return tableSchema;
    }

    public SchemaEvolution evolution() {
        return evolution;
    }

    public Table journal() {
        return journal;
    }

    public Table history() {
        if (history == null) {
            throw new UserException(name() + " is missing, but its journal is there. 'annals rebuild' makes it again.");
        }
        return history;
    }

    public boolean hasHistory() {
        return history != null;
    }

    public void refresh() {
        both().forEach(Table::refresh);
    }

    public long epoch() {
        return CommitStamp.of(journal.properties()).epoch();
    }

    /** Where the next Kafka records are, by the journal's last commit. */
    public Offsets offsets() {
        return StoredProperties.offsets(journal);
    }

    /** Whether someone has taken either table back to before Annals' last commit. */
    public boolean wasRolledBack() {
        return both().anyMatch(table -> StoredProperties.wasRolledBack(
                ((HasTableOperations) table).operations().current()));
    }

    /** Whether neither table has a row. */
    public boolean isEmpty() {
        return both().allMatch(table -> StoredProperties.records(table.currentSnapshot()) == 0);
    }

    /** Whether the history does not reflect the journal as it is, after a crash or a rollback. */
    public boolean isHistoryBehind() {
        return history == null
                || wasRolledBack()
                || !Objects.equals(
                        journal.properties().get(StoredProperties.CONTENT),
                        history.properties().get(StoredProperties.CONTENT));
    }

    /** Whether the history was built with other tracking than the pipeline file now asks for. */
    public boolean isRetracked() {
        return history != null && !tableSchema.tracking().continues(StoredProperties.tracking(history));
    }

    /** Whether the pipeline file asks for other columns, partitioning or properties than the tables have. */
    public boolean hasEditsToApply() {
        return !evolution.journalEdits().isEmpty()
                || !evolution.historyEdits(history()).isEmpty();
    }

    /** Whether all of the history must be compared with the journal before anything is added to it. */
    public boolean needsRepair() {
        return isHistoryBehind() || isRetracked() || followsEarlierRules();
    }

    /** Whether no writer of this release has claimed the tables yet. */
    public boolean hasEarlierFormat() {
        return StoredProperties.format(journal) < StoredProperties.LATEST_FORMAT;
    }

    /** Whether an earlier release has built the history from entries that today's rules may place or compare otherwise. */
    public boolean followsEarlierRules() {
        if (!hasEarlierFormat()) {
            return false;
        }
        JournalScan entries = scanJournal();
        return entries.has(ChangeEntry.Kind.SNAPSHOT_READ)
                || entries.hasLoggedChange()
                || entries.has(ChangeEntry.Kind.TRUNCATE);
    }

    /** The journal's files as of now. */
    public JournalScan scanJournal() {
        return new JournalScan(journal, evolution.journalSchema(), tableSchema);
    }

    /** The history's files as of now. */
    public HistoryScan scanHistory(KeySelection keys, KeyGroups groups) {
        return new HistoryScan(history(), evolution.historySchema(history()), tableSchema, keys, groups);
    }

    public HistoryScan scanHistory() {
        return scanHistory(KeySelection.ALL, KeyGroups.ALL);
    }

    /** What tasks need to write files for these tables. */
    public WriteTarget target() {
        return new WriteTarget(tableSchema, SerializableTable.copyOf(journal), SerializableTable.copyOf(history()));
    }

    /** For the writer of an epoch. The history is there for whoever opens the tables next. */
    public void createHistory(long epoch) {
        TableDefinition definition = locator.definition();
        Schema schema = HistoryRows.schema(tableSchema);
        TableLocator.create(
                () -> catalog.get().tableExists(definition.history()),
                () -> catalog.get()
                        .buildTable(definition.history(), schema)
                        .withPartitionSpec(Partitioning.spec(schema, definition.partitionBy()))
                        .withProperties(StoredProperties.ofNewHistory(definition, tableSchema, epoch))
                        .create());
    }

    /** For a writer that has marked them as being dropped. */
    public void drop() {
        catalog.get().dropTable(locator.definition().history(), true);
        catalog.get().dropTable(locator.definition().journal(), true);
    }

    @Override
    public void close() {
        catalog.close();
    }

    private Stream<Table> both() {
        return history == null ? Stream.of(journal) : Stream.of(journal, history);
    }
}
