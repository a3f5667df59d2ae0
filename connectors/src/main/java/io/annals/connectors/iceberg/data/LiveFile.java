package io.annals.connectors.iceberg.data;

import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.ContentFileUtil;
import org.jspecify.annotations.Nullable;

/** A data file of the current snapshot, with its deletes. Their positions are read when first needed. */
public final class LiveFile {
    /** A delete file, and the positions that it holds for this data file. */
    record Deletes(DeleteFile file, BitSet positions) {}

    private final Table table;
    private final DataFile data;
    private List<DeleteFile> deleteFiles;
    private @Nullable List<Deletes> deletes;
    private @Nullable BitSet dead;

    public LiveFile(Table table, DataFile data, List<DeleteFile> deleteFiles) {
        this.table = table;
        this.data = data;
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

    List<Deletes> deletes() {
        if (deletes == null) {
            deletes = deleteFiles.stream()
                    .map(file -> new Deletes(file, DataFileReader.deleted(table, data, List.of(file))))
                    .toList();
        }
        return deletes;
    }

    /** The deleted positions. The set is replaced, never changed, so it may be kept as a record of now. */
    public BitSet dead() {
        if (dead == null) {
            BitSet all = new BitSet();
            deletes().forEach(each -> all.or(each.positions));
            dead = all;
        }
        return dead;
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

    void replaceDeletes(List<Deletes> now) {
        deletes = now;
        deleteFiles = now.stream().map(Deletes::file).toList();
        dead = null;
    }

    public boolean hasDeletes(List<DeleteFile> files) {
        return identities(files).equals(identities(deleteFiles));
    }

    private static Set<String> identities(List<DeleteFile> files) {
        return files.stream().map(LiveFile::identity).collect(Collectors.toSet());
    }

    /** Deletion vectors may share a file. */
    public static String identity(DeleteFile file) {
        return file.location() + "@" + file.contentOffset();
    }
}
