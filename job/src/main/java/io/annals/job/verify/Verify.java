package io.annals.job.verify;

import io.annals.core.Clock;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Load;
import io.annals.core.journal.Retractions;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Key;
import io.annals.store.StoreSnapshot;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalScan;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/** Recomputes a history from its journal, and names the keys for which the stored rows differ. */
public final class Verify {
    private static final int RETRIES = 40;

    private Verify() {}

    /** The environment must be one for batch jobs. */
    public static void differences(StreamExecutionEnvironment environment, StoreSnapshot first, Consumer<Key> out) {
        // The history is behind the journal for a moment between a running writer's two commits, and for good after a
        // crash there.
        StoreSnapshot tables = first;
        for (int retry = 0; retry < RETRIES && tables.isHistoryBehind(); retry++) {
            Clock.SYSTEM.sleep(100);
            try (StoreSnapshot later = first.store().open()) {
                tables = later; // The first snapshot keeps the catalog open.
            }
        }
        JournalScan journal = tables.scanJournal();
        HistoryScan history = tables.scanHistory();
        ControlEntries control = journal.controlEntries();
        JournalContents contents = JournalContents.of(journal, control);
        VerifyRows rows = new VerifyRows(tables.tableSchema(), contents.spacing(), contents.salt());
        List<Row> notes = new ArrayList<>();
        control.entries().stream()
                .filter(entry -> entry instanceof Load || entry instanceof Truncate)
                .forEach(entry -> notes.add(rows.entry(entry)));
        JournalContents.retractions(control).forEach(entry -> notes.add(rows.entry(entry)));
        control.snapshots().ending().forEach(snapshot -> notes.add(rows.entry(snapshot.absence())));
        control.extracts().stream()
                .filter(load -> load.details().unsettledFrom() != null)
                .forEach(load -> notes.add(rows.unsettled(load)));
        control.loads().forEach(load -> rows.rereadings(load, control).forEach(notes::add));

        StreamTableEnvironment sql = StreamTableEnvironment.create(environment, EnvironmentSettings.inBatchMode());
        FlatMapFunction<Long, Row> entries = (file, into) -> journal.read(each -> each == file, (key, entry) -> {
            if (entry instanceof ChangeEntry) {
                into.collect(rows.entry(entry));
            }
        });
        FlatMapFunction<Long, Row> versions = (file, into) -> history.read(
                each -> each == file, stored -> into.collect(rows.stored(stored.version(), stored.consistent())));
        sql.createTemporaryView(
                "entries", files(environment, journal.sizes().size()).flatMap(entries, rows.entryType()));
        sql.createTemporaryView(
                "history", files(environment, history.sizes().size()).flatMap(versions, VerifyRows.HISTORY));
        List<Retractions.Held> held = new ArrayList<>(control.retractions().held());
        FlatMapFunction<Long, Row> places = (index, into) -> {
            Retractions.Held some = held.get(index.intValue());
            rows.retracted(some.retraction(), some.run(), some.until(), into::collect);
        };
        sql.createTemporaryView("retracted", files(environment, held.size()).flatMap(places, VerifyRows.RETRACTED));
        sql.createTemporarySystemFunction("IS_ERASED", new IsErased(contents.erasures()));
        if (!notes.isEmpty()) {
            sql.createTemporaryView("notes", environment.fromData(notes, rows.entryType()));
        }
        VerifyQuery query = new VerifyQuery(tables.tableSchema(), contents);
        if (contents.places()) {
            // Several rules read these rows. As a stream they are worked out once, where the planner would copy their
            // query for each.
            sql.createTemporaryView("unlisted", sql.toDataStream(sql.sqlQuery(query.unlisted())));
        }
        sql.executeSql(query.sql()).collect().forEachRemaining(row -> out.accept(VerifyRows.key(row.getFieldAs(0))));
    }

    /** The numbers of so many files, or other parts of an input. */
    private static DataStream<Long> files(StreamExecutionEnvironment environment, int count) {
        // A sequence cannot be empty, so it runs one past the last file.
        return environment.fromSequence(0, count).filter(index -> index < count);
    }
}
