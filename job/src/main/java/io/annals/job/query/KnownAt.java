package io.annals.job.query;

import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Tag;
import io.annals.core.replay.Replayer;
import io.annals.core.row.TableSchema;
import io.annals.store.journal.JournalScan;
import java.util.List;
import java.util.function.Predicate;

/**
 * An earlier state of a journal, and the settings under which its history is to be seen.
 *
 * @param covers whether an entry had been recorded by then
 */
public record KnownAt(Predicate<Origin> covers, TableSchema tableSchema) {
    /** What had been recorded by a time, under today's tracking. */
    public static KnownAt time(long time, TableSchema today) {
        return new KnownAt(origin -> origin.recordedAt() <= time, today);
    }

    /** What a tag names, under the tracking that the table had then. */
    public static KnownAt tag(Tag tag, TableSchema today) {
        return new KnownAt(tag::covers, tag.schema(today));
    }

    /** The part of a journal's control entries that had been recorded. */
    ControlEntries of(ControlEntries all) {
        return new ControlEntries(tableSchema, all.only(covers).entries());
    }

    /** A replayer that has the entries which had been recorded, of the keys that a scan is for. */
    Replayer replayer(JournalScan journal, ControlEntries all) {
        Replayer replayer = new Replayer(of(all), List.of(), Sorter.Budget.small());
        journal.readAll((key, entry) -> {
            if (covers.test(entry.origin())) {
                replayer.add(key, entry);
            }
        });
        return replayer;
    }
}
