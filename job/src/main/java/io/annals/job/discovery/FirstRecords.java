package io.annals.job.discovery;

import io.annals.connectors.formats.evolve.RecordShapes;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.Words;
import io.annals.job.pipeline.TableGroup;
import io.annals.store.catalog.TableDefinition;
import java.util.List;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/** Works out from a table's first records what its group leaves open: the key, and the types of the key's columns. */
final class FirstRecords {
    private static final int MAX_RECORDS = 10_000;

    private final TableDefinition given;
    private final InputOptions options;
    private final RecordShapes shapes;
    private @Nullable TableDefinition complete;
    private @Nullable String problem;
    private int records;

    FirstRecords(TableGroup group, String table, Payloads payloads) {
        this.given = group.locate(table).definition();
        this.options = group.table().options();
        this.shapes = new RecordShapes(options, payloads);
    }

    /** Returns whether another record is needed. */
    boolean add(Message bytes) {
        InputRecord message = shapes.parser().parse(bytes);
        try {
            if (given.isComplete()) {
                complete = given;
            } else if (complete == null && shapes.row(message) != null) {
                learn(message);
            }
        } catch (BadRecordException e) {
            note("no record can be read, such as this one: " + e.withoutValues() + " Check 'format'.");
        }
        if (++records == MAX_RECORDS) {
            note("none of its first " + Words.number(MAX_RECORDS)
                    + " records has a row. Check 'format', or add the topic to 'skip-topics'.");
        }
        return complete == null && records < MAX_RECORDS;
    }

    /** Null until the records have settled it. */
    @Nullable
    TableDefinition definition() {
        return complete;
    }

    /** Why the table cannot be created from the records so far. */
    @Nullable
    String problem() {
        return complete == null ? problem : null;
    }

    /** Whether further records would be looked at. */
    boolean isOpen() {
        return records < MAX_RECORDS;
    }

    private void learn(InputRecord message) {
        List<String> key = given.key().isEmpty() ? RecordShapes.keyFields(message) : given.key();
        TableDefinition learnt = given.withKey(key)
                .expecting(options.addsColumns() ? shapes.of(message).fields(options.privacy()) : List.of());
        if (key.isEmpty()) {
            note(
                    "its records have no Kafka key with named fields. Give the source's table a primary key, or list the table with a 'key', or add the topic to 'skip-topics'.");
        } else if (!learnt.isComplete()) {
            note(
                    "its key is " + key
                            + ", but not all of these fields have a column. See that the records have them, and that 'columns' and 'exclude' let them through.");
        } else if (!learnt.initialSchema().keyColumns().stream()
                .allMatch(column -> ColumnTypes.canBeKey(FlinkSchemaUtil.convert(column.type())))) {
            note(
                    "its key is " + key
                            + ", and Iceberg allows no floating-point or nested type there. List the table, with another type in 'columns'.");
        } else {
            complete = learnt;
        }
    }

    private void note(String first) {
        problem = problem == null ? first : problem;
    }
}
