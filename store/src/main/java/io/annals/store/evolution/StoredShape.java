package io.annals.store.evolution;

import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.journal.JournalRows;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/** A history and its journal as they are, whatever the pipeline file says. It serves the commands that migrate or drop them. */
public record StoredShape(
        TableDefinition definition, Table journal, @Nullable Table history) implements TableShape {
    @Override
    public void check(@Nullable Table any) {}

    @Override
    public List<String> notices() {
        return List.of();
    }

    @Override
    public TableSchema tableSchema() {
        StructType columns = JournalRows.columns(journal.schema());
        List<String> key = StoredProperties.names(journal, StoredProperties.KEY);
        if (history == null) {
            return new TableSchema(columns, key, definition.validity(), definition.tracking());
        }
        Tracking tracking = StoredProperties.tracking(history.properties());
        return new TableSchema(columns, key, StoredProperties.validity(history), tracking);
    }

    /** A journal of an earlier format lacks some of today's own columns. */
    @Override
    public Schema journalSchema() {
        return update(journal.updateSchema()).apply();
    }

    @Override
    public Schema historySchema(Table stored) {
        return stored.schema();
    }

    @Override
    public List<Consumer<Transaction>> journalEdits() {
        return journalSchema().sameSchema(journal.schema())
                ? List.of()
                : List.of(table -> update(table.updateSchema()).commit());
    }

    @Override
    public List<Consumer<Transaction>> historyEdits(Table stored) {
        return List.of();
    }

    @Override
    public Table history(Table stored) {
        return stored;
    }

    @Override
    public boolean needsWidening() {
        return false;
    }

    private UpdateSchema update(UpdateSchema update) {
        return update.unionByNameWith(JournalRows.schema(JournalRows.columns(journal.schema())));
    }
}
