package io.annals.store.history;

import io.annals.core.replay.ReplayInput;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Ranges;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.core.timeline.Version;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.types.Types.NestedField;

/** The history at one snapshot, or the versions of some keys in it, to be read here or, file by file, in tasks. */
public record HistoryScan(
        TableData data, TableSchema tableSchema, KeySelection keys, KeyGroups groups, List<DataFile> files)
        implements Serializable {

    public HistoryScan(TableData data, TableSchema tableSchema, KeySelection keys, KeyGroups groups) {
        this(data, tableSchema, keys, groups, groups.filesAmong(data.files()));
    }

    /** The same scan, without the files whose versions have all ended by a time. */
    public HistoryScan notEndedBy(long time) {
        return only(bounds -> bounds.mayHoldEndAfter(time));
    }

    /** The same scan, without the files of which no version has ended by a time. */
    public HistoryScan endedBy(long time) {
        return only(bounds -> bounds.mayHoldEndUpTo(time));
    }

    private HistoryScan only(Predicate<FileBounds> wanted) {
        return new HistoryScan(
                data,
                tableSchema,
                keys,
                groups,
                files.stream()
                        .filter(file -> wanted.test(new FileBounds(file, data.schema(), tableSchema)))
                        .toList());
    }

    /** The number of rows in each file, deleted ones included. */
    public List<Long> sizes() {
        return files.stream().map(DataFile::recordCount).toList();
    }

    /** The number of versions in all of its files, whichever keys the scan is for. */
    public long countVersions() {
        return files.stream().mapToLong(data::countLive).sum();
    }

    public String location(int file) {
        return files.get(file).location();
    }

    /** Reads the files with the given places in the scan. */
    public void read(IntPredicate wanted, Consumer<ReplayInput.Stored> out) {
        HistoryRows rows = new HistoryRows(tableSchema, data.schema());
        read(rows, wanted, List.of(), (version, cells, file, position) -> {
            out.accept(new ReplayInput.Stored(version, rows.isConsistent(cells, version), file, position));
        });
    }

    public void readAll(Consumer<ReplayInput.Stored> out) {
        read(file -> true, out);
    }

    /** Reads the versions that were valid at some time from {@code first} to {@code last}, each with the time at which it was written. */
    public void readValidDuring(long first, long last, ObjLongConsumer<Version> out) {
        HistoryRows rows = new HistoryRows(tableSchema, data.schema());
        Validity validity = tableSchema.validity();
        NestedField from = validity == null ? null : data.schema().asStruct().field(validity.from());
        List<ColumnFilter> started =
                from == null ? List.of() : List.of(ColumnFilter.within(from, Ranges.of(Long.MIN_VALUE, last)));
        read(rows, file -> true, started, (version, cells, file, position) -> {
            if (version.isValidDuring(first, last)) {
                out.accept(version, rows.writtenAt(cells));
            }
        });
    }

    private interface RowConsumer {
        void accept(Version version, byte[] cells, int file, int position);
    }

    private void read(HistoryRows rows, IntPredicate wanted, List<ColumnFilter> more, RowConsumer out) {
        List<ColumnFilter> filters = new ArrayList<>(more);
        filters.addAll(ColumnFilter.ofKeys(data.schema().asStruct(), tableSchema, keys));
        Predicate<DataFile> mayHold = KeyGroups.mayHoldAny(keys);
        IntStream.range(0, files.size())
                .filter(wanted)
                .filter(file -> mayHold.test(files.get(file)))
                .forEach(file -> data.read(files.get(file), filters, (cells, position) -> {
                    Version version = rows.version(cells);
                    if (keys.contains(version.key()) && groups.contains(version.key())) {
                        out.accept(version, cells, file, position);
                    }
                }));
    }
}
