package io.annals.connectors.iceberg.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.iceberg.commit.GuardedCommit;
import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalRows;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.Json;
import io.annals.core.UserException;
import io.annals.core.journal.Offsets;
import io.annals.core.row.TableSchema;
import java.io.Closeable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/**
 * A history and its journal, as they stand in a catalog, seen through today's pipeline file. Opening them
 * changes nothing; {@link #applyEdits} and {@link #claim} do.
 */
public final class HistoryTables implements AutoCloseable {
    private final CatalogSettings settings;
    private final Catalog catalog;
    private final TableDefinition definition;
    private final Table journal;
    private final TableSchema tableSchema;
    private @Nullable Table history;

    private HistoryTables(CatalogSettings settings, Catalog catalog, TableDefinition definition) {
        this.settings = settings;
        this.catalog = catalog;
        this.definition = definition;
        journal = catalog.loadTable(definition.journal());
        StoredProperties.checkOwned(journal, definition.journal().toString(), "journal");
        if (catalog.tableExists(definition.history())) {
            history = catalog.loadTable(definition.history());
            StoredProperties.checkOwned(history, definition.name(), "history");
        }
        SchemaEvolution edits = new SchemaEvolution(definition, journal);
        edits.check(history);
        tableSchema = edits.tableSchema();
    }

    /** Opens the tables, or returns null if they do not exist yet. */
    public static @Nullable HistoryTables find(CatalogSettings settings, TableDefinition definition) {
        if (settings.isUnborn()) {
            return null;
        }
        settings.warehouse().ifPresent(warehouse -> warehouse.checkHolds(definition));
        Catalog catalog = settings.open();
        HistoryTables found = null;
        try {
            if (catalog.tableExists(definition.journal())) {
                found = new HistoryTables(settings, catalog, definition);
            } else if (catalog.tableExists(definition.history())) {
                StoredProperties.checkOwned(catalog.loadTable(definition.history()), definition.name(), "history");
                throw new UserException(
                        definition.name() + " has lost its journal, " + definition.journal() + ". Register"
                                + " the journal in the catalog again, or export the history and import it into a new table"
                                + " with 'annals load --versions'.");
            }
            return found;
        } finally {
            if (found == null) {
                close(catalog);
            }
        }
    }

    /** Opens tables that must exist. */
    public static HistoryTables open(CatalogSettings settings, TableDefinition definition) {
        HistoryTables tables = find(settings, definition);
        if (tables == null) {
            throw new UserException(
                    definition.name() + " does not exist yet. 'annals run' or 'annals load' creates it.");
        }
        return tables;
    }

    /** The layout that the tables have, or would have were they created now. */
    public static TableSchema schemaOf(CatalogSettings settings, TableDefinition definition) {
        try (HistoryTables tables = find(settings, definition)) {
            return tables == null ? definition.initialSchema() : tables.tableSchema;
        }
    }

    /** Creates the journal. {@link #applyEdits} then creates the history. */
    public static HistoryTables create(CatalogSettings settings, TableDefinition definition) {
        Catalog catalog = settings.open();
        Namespace namespace = definition.journal().namespace();
        try {
            if (catalog instanceof SupportsNamespaces namespaces && !namespaces.namespaceExists(namespace)) {
                namespaces.createNamespace(namespace);
            }
        } catch (RuntimeException e) {
            if (!((SupportsNamespaces) catalog).namespaceExists(namespace)) {
                throw e;
            }
        }
        catalog.buildTable(definition.journal(), JournalRows.schema(definition.columns()))
                .withProperties(StoredProperties.ofNewJournal(definition))
                .create();
        return new HistoryTables(settings, catalog, definition);
    }

    /** What users should hear before {@link #applyEdits}. */
    public List<String> notices() {
        return new SchemaEvolution(definition, journal).notices();
    }

    /** Brings schemas, partitioning and properties in line with the pipeline file. */
    public void applyEdits() {
        if (history == null) {
            Schema schema = HistoryRows.schema(tableSchema);
            history = catalog.buildTable(definition.history(), schema)
                    .withPartitionSpec(Partitioning.spec(schema, definition.partitionBy()))
                    .withProperties(StoredProperties.ofNewHistory(definition, tableSchema, epoch()))
                    .create();
        }
        new SchemaEvolution(definition, journal).apply(history);
    }

    /** Raises the epoch of both tables, after which no earlier writer or state can commit. */
    public void claim() {
        refresh();
        claim(nextClaim());
    }

    public CommitStamp nextClaim() {
        return CommitStamp.first(
                Math.max(epoch(), history == null ? 0 : stamp(history).epoch()) + 1);
    }

    /** Several may make the same claim at once. */
    public void claim(CommitStamp claim) {
        if (StoredProperties.wasRolledBack(GuardedCommit.metadata(journal))) {
            // What the lost commits had read must be read again.
            journal.updateProperties().remove(StoredProperties.OFFSETS).commit();
        }
        Map<String, String> properties = new HashMap<>(Map.of(StoredProperties.READING, "[]"));
        if (wasRolledBack()) {
            // The claim's own snapshots hide the rollback, so from here on the history counts as behind.
            properties.put(StoredProperties.CONTENT, claim.epoch() + ".0");
        }
        GuardedCommit.claim(journal, name(), claim, properties);
        if (history != null) {
            GuardedCommit.claim(history, name(), claim, Map.of());
        }
        applyEdits();
        if (epoch() != claim.epoch() || stamp(history()).epoch() != claim.epoch()) {
            throw GuardedCommit.takenOver(definition.name());
        }
    }

    /** Removes tables that hold nothing, so that a first load that was refused leaves nothing behind. */
    public void dropIfEmpty() {
        refresh();
        if (isEmpty()) {
            catalog.dropTable(definition.history(), true);
            catalog.dropTable(definition.journal(), true);
        }
    }

    public void refresh() {
        journal.refresh();
        if (history != null) {
            history.refresh();
        }
    }

    public String name() {
        return definition.name();
    }

    public TableSchema tableSchema() {
        return tableSchema;
    }

    public long epoch() {
        return stamp(journal).epoch();
    }

    /** The format of what the journal holds. */
    public int format() {
        return StoredProperties.format(journal);
    }

    /** Whether someone has taken either table back to before Annals' last commit. */
    public boolean wasRolledBack() {
        return Stream.of(journal, history)
                .anyMatch(table -> table != null && StoredProperties.wasRolledBack(GuardedCommit.metadata(table)));
    }

    /** Whether neither table has a row. */
    public boolean isEmpty() {
        return StoredProperties.records(journal.currentSnapshot()) == 0
                && (history == null || StoredProperties.records(history.currentSnapshot()) == 0);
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

    /** The journal's files as of now. */
    public JournalScan scanJournal() {
        return new JournalScan(journal, new SchemaEvolution(definition, journal).journalSchema(), tableSchema);
    }

    /** The history's files as of now. */
    public HistoryScan scanHistory() {
        return scanHistory(Expressions.alwaysTrue());
    }

    /** Like {@link #scanHistory()}, less files that hold no row that passes the filter. */
    public HistoryScan scanHistory(Expression filter) {
        Table table = history();
        return new HistoryScan(
                table, new SchemaEvolution(definition, journal).historySchema(table), tableSchema, filter);
    }

    /** What tasks need to write files for these tables and to commit them. */
    public Target target() {
        return new Target(
                settings,
                definition,
                tableSchema,
                SerializableTable.copyOf(journal),
                SerializableTable.copyOf(history()));
    }

    /** Where the next Kafka records are, by the journal's last commit. */
    public Offsets offsets() {
        return Offsets.parse(journal.properties().get(StoredProperties.OFFSETS));
    }

    /** Kafka's ids of the topics that were read. */
    public Map<String, String> topicIds() {
        Map<String, String> ids = new TreeMap<>();
        Json.read(journal.properties().getOrDefault(StoredProperties.TOPICS, "{}"), JsonNode.class)
                .properties()
                .forEach(topic -> ids.put(topic.getKey(), topic.getValue().asText()));
        return ids;
    }

    /** The topics that a job of this epoch has read. Its state goes on reading them, whatever it is told later. */
    public List<String> topicsInState() {
        return StoredProperties.names(journal, StoredProperties.READING);
    }

    /** Records the topics that a job is about to read, by name and id. */
    public void recordTopics(Map<String, String> topics) {
        if (!topicsInState().equals(List.copyOf(topics.keySet()))
                || !topicIds().entrySet().containsAll(topics.entrySet())) {
            withIds(topics)
                    .set(StoredProperties.READING, Json.write(topics.keySet()))
                    .commit();
        }
    }

    /** Records where the next job is to start in some topics. */
    public void recordStart(Map<String, String> topics, Offsets from) {
        withIds(topics)
                .set(StoredProperties.OFFSETS, offsets().replacing(from).json())
                .commit();
    }

    private UpdateProperties withIds(Map<String, String> topics) {
        Map<String, String> ids = topicIds();
        ids.putAll(topics);
        return journal.updateProperties().set(StoredProperties.TOPICS, Json.write(ids));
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

    public static CommitStamp stamp(Table table) {
        return CommitStamp.of(table.properties());
    }

    @Override
    public void close() {
        close(catalog);
    }

    static void close(Catalog catalog) {
        if (catalog instanceof Closeable closeable) {
            IOUtils.closeQuietly(closeable);
        }
    }
}
