package io.annals.store.rewrite;

import io.annals.core.journal.JournalEntry;
import io.annals.core.row.TableSchema;
import io.annals.store.data.ColumnFilter;
import io.annals.store.journal.JournalRows;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** An edit that replaces some of a journal's entries by others with the same keys. */
final class JournalEdit implements TableRewrite.Edit {
    private final JournalRows rows;
    private final List<ColumnFilter> filters;
    private final Function<JournalEntry, @Nullable JournalEntry> replacement;

    /** The function gives null for an entry that stays as it is. */
    JournalEdit(
            TableSchema tableSchema,
            List<ColumnFilter> filters,
            Function<JournalEntry, @Nullable JournalEntry> replacement) {
        this.rows = new JournalRows(tableSchema);
        this.filters = filters;
        this.replacement = replacement;
    }

    @Override
    public boolean touches(byte[] row) {
        return replacement.apply(rows.entry(row)) != null;
    }

    @Override
    public byte[] apply(byte[] row) {
        JournalEntry other = replacement.apply(rows.entry(row));
        return other == null ? row : rows.cells(other);
    }

    @Override
    public List<ColumnFilter> filters(Schema schema) {
        return filters;
    }
}
