package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.commit.LiveTable;
import io.annals.connectors.iceberg.data.DataFileReader;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.data.RollingDataWriter;
import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.connectors.iceberg.history.RowIdentifier;
import io.annals.connectors.iceberg.lookup.PositionResolver;
import io.annals.core.bytes.Sorter;
import io.annals.core.bytes.Wire;
import io.annals.core.row.CellCodec;
import io.annals.core.row.TableSchema;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/**
 * Some files of a table, and new ones that hold their live rows. The writing needs no lock. Rows that die
 * meanwhile do not spoil it: the swap deletes them again in the new files.
 */
public final class Rewrite {
    /** Returns the cells to write for a row, or null to leave it out. */
    public interface Edit {
        byte @Nullable [] apply(StructLike row);
    }

    private final Table table;
    private final Map<DataFile, BitSet> sources = new LinkedHashMap<>();
    private List<DataFile> written = List.of();

    /** Notes the files as they are now. */
    public Rewrite(Table table, List<LiveFile> files) {
        this.table = SerializableTable.copyOf(table);
        files.forEach(file -> sources.put(file.data(), file.dead()));
    }

    /** A row as it is. */
    byte[] cells(StructLike row) {
        return CellCodec.row(table.schema().asStruct(), row);
    }

    /** Copies rows in their order, each as the edit leaves it, and returns the new files. */
    public List<DataFile> copy(Edit edit) {
        try (RollingDataWriter out = writer()) {
            read(row -> {
                byte[] edited = edit.apply(row);
                if (edited != null) {
                    out.write(edited);
                }
            });
            written = out.finish();
            return written;
        }
    }

    /** Copies the rows of a history, sorted by key and start, open and closed ones apart. */
    List<DataFile> copySorted(TableSchema tableSchema) {
        HistoryRows rows = new HistoryRows(tableSchema, table.schema());

        try (Sorter<byte[]> sorter = new Sorter<>((bytes, out) -> Wire.writeBytes(out, bytes), Wire::readBytes);
                RollingDataWriter open = writer();
                RollingDataWriter closed = writer()) {
            read(struct -> sorter.add(rows.removal(struct).identifier(), cells(struct)));
            sorter.drain(bytes -> {
                stopIfInterrupted();
                (rows.isOpen(bytes) ? open : closed).write(bytes);
            });
            written = Stream.concat(open.finish().stream(), closed.finish().stream())
                    .toList();
            return written;
        }
    }

    /**
     * The swap, for the table's files as they are now, or null if someone else has replaced a source. Only a
     * history has a resolver, and only a history's rows are expected to die.
     */
    @Nullable
    Delta swap(LiveTable live, @Nullable PositionResolver resolver) {
        Delta delta = new Delta(live.table()).add(written);
        List<RowIdentifier> diedSince = new ArrayList<>();
        for (Map.Entry<DataFile, BitSet> source : sources.entrySet()) {
            LiveFile now = live.files().get(source.getKey().location());
            if (now == null) {
                return null;
            }
            BitSet died = (BitSet) now.dead().clone();
            died.andNot(source.getValue());
            if (!died.isEmpty()) {
                if (resolver == null) {
                    return null;
                }
                diedSince.addAll(resolver.removalsAt(now.data(), died));
            }
            delta.remove(now);
        }
        if (resolver != null) {
            resolver.remove(diedSince, delta.added(), delta);
        }
        return delta;
    }

    /** Deletes the new files, which must never have been part of a commit that may have landed. */
    void discard() {
        written.forEach(file -> table.io().deleteFile(file.location()));
    }

    /**
     * Sources that add up to about the target size make one file. The writer overestimates what it has written, and
     * would cut them into files so small that they are picked again.
     */
    private RollingDataWriter writer() {
        long target = RollingDataWriter.targetBytes(table);
        long bytes =
                sources.keySet().stream().mapToLong(DataFile::fileSizeInBytes).sum();
        return new RollingDataWriter(table, bytes / 2 <= target ? Long.MAX_VALUE : target);
    }

    private void read(Consumer<StructLike> out) {
        sources.forEach((file, dead) ->
                DataFileReader.read(table, file, table.schema(), Expressions.alwaysTrue(), (row, position) -> {
                    stopIfInterrupted();
                    if (!dead.get(position)) {
                        out.accept(row);
                    }
                }));
    }

    private static void stopIfInterrupted() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException();
        }
    }
}
