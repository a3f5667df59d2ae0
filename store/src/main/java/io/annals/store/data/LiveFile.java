package io.annals.store.data;

import static java.util.Objects.requireNonNull;

import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.ContentFileUtil;
import org.jspecify.annotations.Nullable;

/** A data file of the current snapshot, with its deletes. Their positions are read when first needed. */
public final class LiveFile {

    private final Table table;
    private final DataFile data;

    /** Its partition has the types of this schema. A later one may have widened them. */
    private final int schemaId;

    private List<DeleteFile> deleteFiles;
    private final Map<String, BitSet> positions = new HashMap<>();
    private @Nullable BitSet dead;

    public LiveFile(Table table, DataFile data, List<DeleteFile> deleteFiles) {
        this.table = table;
        this.data = data;
        this.schemaId = table.schema().schemaId();
        this.deleteFiles = deleteFiles;
    }

    public DataFile data() {
        return data;
    }

    public String location() {
        return data.location();
    }

    public List<DeleteFile> deleteFiles() {
        return deleteFiles;
    }

    /** The positions that one of its delete files holds for it. */
    BitSet positions(DeleteFile file) {
        return positions.computeIfAbsent(identity(file), any -> new DeletedRows(table, data, List.of(file)).all());
    }

    /** The deleted positions. The set is replaced, never changed, so it may be kept as a record of now. */
    public BitSet dead() {
        if (dead == null) {
            BitSet all = new BitSet();
            deleteFiles.forEach(file -> all.or(positions(file)));
            dead = all;
        }
        return dead;
    }

    /** Those of some positions that are not deleted yet. */
    public BitSet liveAmong(BitSet some) {
        BitSet live = (BitSet) some.clone();
        live.andNot(
                dead != null
                        ? dead
                        : new DeletedRows(table, data, deleteFiles).within(some.nextSetBit(0), some.length() - 1L));
        return live;
    }

    /** Whether so many rows are all that it has left. Its delete files may overlap, so their counts can only deny that. */
    boolean hasJust(int rows) {
        long needed = data.recordCount() - rows;
        return deleteFiles.stream().mapToLong(DeleteFile::recordCount).sum() >= needed
                && dead().cardinality() == needed;
    }

    /** The share of rows that are deleted. */
    public double deletedRatio() {
        boolean counted = deleteFiles.stream().allMatch(ContentFileUtil::isFileScoped);
        long count = counted
                ? deleteFiles.stream().mapToLong(DeleteFile::recordCount).sum()
                : dead().cardinality();
        return Math.min(1, (double) count / Math.max(1, data.recordCount()));
    }

    public long liveBytes() {
        return (long) (data.fileSizeInBytes() * (1 - deletedRatio()));
    }

    /** The positions are those of the last file, where they are at hand. */
    void replaceDeletes(List<DeleteFile> now, @Nullable BitSet ofLast) {
        deleteFiles = now;
        positions.keySet().retainAll(deleteIdentities());
        if (ofLast != null) {
            positions.put(identity(now.get(now.size() - 1)), ofLast);
        }
        dead = null;
    }

    Set<String> deleteIdentities() {
        return identities(deleteFiles);
    }

    /** The files of a table's current snapshot that pass a test, by location. Known ones serve again where nothing has changed. */
    public static Map<String, LiveFile> plan(Table table, Map<String, LiveFile> known, Predicate<DataFile> wanted) {
        Map<String, LiveFile> planned = new LinkedHashMap<>();
        for (FileScanTask task : DataFileReader.plan(table)) {
            LiveFile before = known.get(task.file().location());
            boolean same = before != null
                    && before.schemaId == table.schema().schemaId()
                    && before.deleteIdentities().equals(identities(task.deletes()));
            if (wanted.test(task.file())) {
                planned.put(
                        task.file().location(),
                        same ? requireNonNull(before) : new LiveFile(table, task.file(), task.deletes()));
            }
        }
        return planned;
    }

    private static Set<String> identities(List<DeleteFile> files) {
        return files.stream().map(LiveFile::identity).collect(Collectors.toSet());
    }

    /** Deletion vectors may share a file. */
    public static String identity(DeleteFile file) {
        return file.location() + "@" + file.contentOffset();
    }
}
