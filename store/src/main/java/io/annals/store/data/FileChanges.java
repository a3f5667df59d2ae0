package io.annals.store.data;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.util.ContentFileUtil;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Delta} whose files have all been written, on its way to whoever commits it. It holds for any snapshot in which the
 * files that it touches still have just the deletes that it has seen, since their rows are then the same.
 *
 * @param added data files, as {@link DataFileJson}
 */
public record FileChanges(List<String> added, List<Touched> touched) implements Serializable {
    public static final FileChanges NONE = new FileChanges(List.of(), List.of());

    /**
     * A data file that leaves the table, or that gets a delete file in place of some that it had.
     *
     * @param seen the {@linkplain LiveFile#identity identities} of its delete files
     * @param kept those of them that stay
     * @param deletes the new one, as {@link DataFileJson}; null if the data file leaves
     */
    public record Touched(
            String location,
            Set<String> seen,
            Set<String> kept,
            @Nullable String deletes) implements Serializable {}

    public boolean isEmpty() {
        return added.isEmpty() && touched.isEmpty();
    }

    /** Whether these changes fit a table's files and those about to join them, and none of their own files has been deleted as an orphan. */
    public boolean holdsFor(Table table, Map<String, LiveFile> files, List<String> joining) {
        if (isEmpty()) {
            return true;
        }
        boolean vectors = TableUtil.formatVersion(table) >= 3;
        if (!deleteFiles(table).allMatch(file -> ContentFileUtil.isDV(file) == vectors)
                || DataFileJson.anyMissing(table.io(), written(table)).isPresent()) {
            return false;
        }
        Set<String> fresh = Stream.of(joining, added)
                .flatMap(json -> DataFileJson.read(table, json).stream())
                .map(DataFile::location)
                .collect(Collectors.toSet());
        return touched.stream().allMatch(each -> {
            LiveFile file = files.get(each.location);
            return file == null
                    ? fresh.contains(each.location) && each.seen.isEmpty()
                    : file.deleteIdentities().equals(each.seen);
        });
    }

    /** Deletes the new files, which must never have been part of a commit that may have succeeded. */
    public void discard(Table table) {
        Leftovers.delete(table, written(table));
    }

    private Stream<String> written(Table table) {
        return Stream.<ContentFile<?>>concat(DataFileJson.read(table, added).stream(), deleteFiles(table))
                .map(ContentFile::location);
    }

    private Stream<DeleteFile> deleteFiles(Table table) {
        return touched.stream().flatMap(each -> Stream.ofNullable(each.deletes)).map(json ->
                (DeleteFile) DataFileJson.parse(table, json));
    }
}
