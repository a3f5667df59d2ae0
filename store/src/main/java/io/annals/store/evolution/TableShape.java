package io.annals.store.evolution;

import io.annals.core.row.TableSchema;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.jspecify.annotations.Nullable;

/** The columns and settings under which a history and its journal are read and written, and the edits that give them those. */
public interface TableShape {
    /** Refuses tables that cannot have this shape without a migration. */
    void check(@Nullable Table history);

    /** The columns that are added, and those that are left out, as sentences for the user. */
    List<String> notices();

    TableSchema tableSchema();

    /** The journal's schema once the edits are applied. */
    Schema journalSchema();

    Schema historySchema(Table history);

    /** They precede the history's, so that the next start finishes what a crash leaves. */
    List<Consumer<Transaction>> journalEdits();

    List<Consumer<Transaction>> historyEdits(Table history);

    /** The history as its next commit must find it. After a migration of the journal, that is an empty table of the new shape. */
    Table history(Table stored);

    /** Whether some columns of {@link #tableSchema} are wider than any edit can make them, so that a migration must come first. */
    boolean needsWidening();
}
