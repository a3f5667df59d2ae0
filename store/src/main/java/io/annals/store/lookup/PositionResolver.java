package io.annals.store.lookup;

import io.annals.core.problem.UserException;
import io.annals.core.row.Display;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.core.timeline.Version;
import io.annals.store.data.DataFileReader;
import io.annals.store.data.Delta;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.LiveFile;
import io.annals.store.history.FileBounds;
import io.annals.store.history.HistoryRows;
import io.annals.store.history.RowIdentifier;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.ObjIntConsumer;
import java.util.function.ObjLongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.TypeUtil;
import org.jspecify.annotations.Nullable;

/**
 * Turns the identifiers of rows into positions in files. It reads the identifier columns of a file when its bounds first say
 * that it could hold a row, and keeps them as an {@linkplain FileIndexes index}.
 */
public record PositionResolver(Table table, String name, TableSchema tableSchema, FileIndexes indexes) {

    /** Makes the delta delete each of the rows, or refuses if one is in none of the files. */
    public void remove(List<RowIdentifier> removals, List<LiveFile> files, Delta delta) {
        removeFound(removals, files, delta).stream().findFirst().ifPresent(this::refuse);
    }

    /** Makes the delta delete those of the rows that the files have, and returns the others. It stops once all are found. */
    public List<RowIdentifier> removeFound(List<RowIdentifier> removals, List<LiveFile> files, Delta delta) {
        List<RowIdentifier> open = new ArrayList<>();
        List<RowIdentifier> closed = new ArrayList<>();
        removals.forEach(removal -> (removal.end() == Micros.NONE ? open : closed).add(removal));
        open.sort(Comparator.comparing(RowIdentifier::key));
        closed.sort(Comparator.comparing(RowIdentifier::key));
        for (int i = 0; i < files.size() && open.size() + closed.size() > 0; i++) {
            LiveFile file = files.get(i);
            FileBounds bounds = new FileBounds(file.data(), table.schema(), tableSchema);
            synchronized (indexes) {
                try (Search search = new Search(file, bounds, delta)) {
                    if (bounds.mayHoldOpen()) {
                        bounds.withinKeys(open).removeIf(search::removes);
                    }
                    if (bounds.mayHoldClosed()) {
                        bounds.withinKeys(closed).removeIf(search::removes);
                    }
                }
            }
        }
        open.addAll(closed);
        return open;
    }

    /** The rows at some positions of a file, as removals. */
    public List<RowIdentifier> removalsAt(DataFile file, BitSet positions) {
        List<RowIdentifier> removals = new ArrayList<>();
        Validity validity = tableSchema.validity();
        Schema projection = HistoryRows.identifiers(tableSchema, table.schema());
        if (validity != null) {
            projection = TypeUtil.join(
                    projection, new Schema(table.schema().asStruct().field(validity.to())));
        }
        read(file, projection, (removal, position) -> {
            if (positions.get(position)) {
                removals.add(removal);
            }
        });
        return removals;
    }

    /** Visits the key and the start of the rows at some positions of a file. Once the file has its index, nothing more is read. */
    public void identify(DataFile file, BitSet positions, ObjLongConsumer<Key> out) {
        synchronized (indexes) {
            IdentifierIndex index = indexes.borrow(file, empty -> fill(file, empty));
            try {
                positions.stream().mapToObj(index::at).forEach(identifier -> Key.split(identifier, out));
            } finally {
                indexes.giveBack(file, index);
            }
        }
    }

    /** Looks rows up in one file, whose index and deletes it gets only once a row could be there. */
    private final class Search implements AutoCloseable {
        private final LiveFile file;
        private final FileBounds bounds;
        private final KeyGroups groups;
        private final Delta delta;
        private final IntPredicate take = this::take;
        private @Nullable IdentifierIndex index;

        Search(LiveFile file, FileBounds bounds, Delta delta) {
            this.file = file;
            this.bounds = bounds;
            this.groups = KeyGroups.of(file.data());
            this.delta = delta;
        }

        boolean removes(RowIdentifier removal) {
            if (!bounds.mayHoldPeriod(removal) || (index == null && !groups.contains(removal.key()))) {
                return false;
            }
            index = index == null ? indexes.borrow(file.data(), empty -> fill(file.data(), empty)) : index;
            return index.find(removal.bytes(), take);
        }

        @Override
        public void close() {
            if (index != null) {
                indexes.giveBack(file.data(), index);
            }
        }

        private boolean take(int position) {
            return !file.dead().get(position) && delta.kill(file, position);
        }
    }

    private void fill(DataFile file, IdentifierIndex index) {
        Schema identifiers = HistoryRows.identifiers(tableSchema, table.schema());
        read(file, identifiers, (removal, position) -> index.add(removal.bytes(), position));
    }

    private void read(DataFile file, Schema projection, ObjIntConsumer<RowIdentifier> out) {
        HistoryRows rows = new HistoryRows(tableSchema, projection);
        DataFileReader.read(
                table, file, projection, List.of(), (row, position) -> out.accept(rows.identifier(row), position));
    }

    private void refuse(RowIdentifier missing) {
        String start = missing.start() == Version.ALWAYS ? "" : " from " + Display.time(missing.start());
        throw new UserException(
                name + " lacks the row of " + tableSchema.describe(missing.key()) + start
                        + " that should be replaced, so someone else has changed the table. Nothing is lost: run 'annals rebuild PIPELINE' and start again.");
    }
}
