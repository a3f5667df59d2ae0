package io.annals.store.history;

import io.annals.core.Clock;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes versions to files of the history, open and closed ones apart, and notes those that must go. Within a round they
 * must come in the order of their keys, and none may be touched twice.
 */
public final class HistoryWriter implements AutoCloseable {
    private final Clock clock;
    private final HistoryRows rows;
    private final TableData.RowWriter open;
    private final TableData.RowWriter closed;
    private ByteCursor removals = new ByteCursor();
    private long roundStart = Micros.NONE;

    public HistoryWriter(TableData history, TableSchema tableSchema, KeyGroups groups, Clock clock) {
        this.clock = clock;
        rows = new HistoryRows(tableSchema, history.schema());
        open = history.writer(groups);
        closed = history.writer(groups);
    }

    public void add(Version version) {
        if (roundStart == Micros.NONE) {
            roundStart = clock.micros();
        }
        (version.isOpen() ? open : closed).write(rows.cells(version, roundStart));
    }

    /** Removes a version that was added before the last {@link #finish}, here or by an earlier writer. */
    public void remove(Version version) {
        new RowIdentifier(version.key(), version.start(), version.end()).write(removals);
    }

    /** Ends a round: closes the files, and hands over all since the last call. */
    public Round finish() {
        List<String> files = new ArrayList<>(open.finish());
        files.addAll(closed.finish());
        Round round = new Round(files, removals.written());
        removals = new ByteCursor();
        roundStart = Micros.NONE;
        return round;
    }

    @Override
    public void close() {
        open.close();
        closed.close();
    }
}
