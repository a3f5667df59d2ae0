package io.annals.store.journal;

import io.annals.core.journal.Capture;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;

/**
 * Gives Debezium's entries of formats 1 and 2 what format 3 stores for such events, as far as their log positions tell which
 * connector they are from. Those of MySQL and MariaDB are the binlog's number, a place in it, and then 0 for a read, or the
 * largest int for a change. Those of SQL Server also have three numbers, and no other connector's do.
 */
final class EarlierEntries {
    private EarlierEntries() {}

    /** The entry must have been stored with no {@link Capture}. */
    static ChangeEntry upgraded(ChangeEntry entry) {
        boolean read = entry.kind() == ChangeEntry.Kind.SNAPSHOT_READ;
        if (!read && entry.log() == null) {
            return entry;
        }
        byte[] position = new Key(entry.sequence()).row();
        Cells third = Cells.at(position, 2);
        if (!Cells.at(position, 3).hasValue()
                || Cells.at(position, 4).hasValue()
                || Cells.at(position, 5).hasValue()) {
            return entry;
        } else if (third.hasValue() && CellCodec.number(third) == (read ? 0 : Integer.MAX_VALUE)) {
            return read ? entry.captured(Capture.of(Capture.Role.MYSQL_SNAPSHOT), null) : entry;
        }
        return read ? entry : entry.withSequence(ofSqlServer(Cells.at(position, 0)));
    }

    /** Changes of one transaction have one position, and so count in the order in which they were sent. */
    private static byte[] ofSqlServer(Cells commit) {
        RowBuilder position = new RowBuilder();
        position.add(commit);
        position.add(ChangeEntry.AFTER_ANY_LSN);
        position.addNull();
        position.add(1);
        return Key.of(position.build()).bytes();
    }
}
