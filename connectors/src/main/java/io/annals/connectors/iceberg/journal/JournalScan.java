package io.annals.connectors.iceberg.journal;

import io.annals.connectors.iceberg.data.DataFileReader;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/** The journal at one snapshot, to be read here or, file by file, in tasks. */
public final class JournalScan implements Serializable {
    private final Table table;
    private final Schema schema;
    private final TableSchema tableSchema;
    private final List<FileScanTask> files;
    /** The files that may hold entries with a note. */
    private final List<FileScanTask> annotated;

    public JournalScan(Table journal, Schema schema, TableSchema tableSchema) {
        this.table = SerializableTable.copyOf(journal);
        this.schema = schema;
        this.tableSchema = tableSchema;
        this.files = DataFileReader.plan(journal.newScan());
        this.annotated = DataFileReader.plan(journal.newScan().filter(Expressions.notNull(JournalRows.NOTE)));
    }

    /** The number of rows in each file. */
    public List<Long> sizes() {
        return files.stream().map(task -> task.file().recordCount()).toList();
    }

    public void read(int file, Consumer<JournalEntry> out) {
        read(files.get(file), Expressions.alwaysTrue(), out);
    }

    public void readAll(Consumer<JournalEntry> out) {
        files.forEach(file -> read(file, Expressions.alwaysTrue(), out));
    }

    /** Reads the entries that happened at one instant. */
    public void readAt(long time, Consumer<JournalEntry> out) {
        for (FileScanTask file : files) {
            read(file, Expressions.equal("changed_at", time), entry -> {
                if (entry.time() == time) {
                    out.accept(entry);
                }
            });
        }
    }

    /** Reads entries of kinds that have a note, such as rejects and loads, and skips most files to do so. */
    public void readNoted(Set<JournalEntry.Kind> kinds, Consumer<JournalEntry> out) {
        Expression filter = Expressions.in(
                "kind", kinds.stream().map(JournalEntry.Kind::label).toList());
        for (FileScanTask file : annotated) {
            read(file, filter, entry -> {
                if (kinds.contains(entry.kind())) {
                    out.accept(entry);
                }
            });
        }
    }

    private void read(FileScanTask file, Expression filter, Consumer<JournalEntry> out) {
        JournalRows rows = new JournalRows(tableSchema);
        DataFileReader.read(table, file, schema, filter, (row, position) -> out.accept(rows.entry(row)));
    }
}
