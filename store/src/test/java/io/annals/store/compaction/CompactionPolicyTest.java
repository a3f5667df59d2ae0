package io.annals.store.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.store.TestTable;
import io.annals.store.data.LiveFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompactionPolicyTest {
    private static final long KIB = 1024;

    private TestTable owner;
    private Table table;

    @BeforeEach
    void create(@TempDir Path folder) {
        owner = new TestTable(folder, "id BIGINT", Map.of());
        table = owner.historyTable();
    }

    @AfterEach
    void close() {
        owner.close();
    }

    private LiveFile file(long bytes, int deletedOfAHundred) {
        DataFile data = DataFiles.builder(table.spec())
                .withPath(UUID.randomUUID() + ".parquet")
                .withFileSizeInBytes(bytes)
                .withRecordCount(100)
                .build();
        DeleteFile deletes = FileMetadata.deleteFileBuilder(table.spec())
                .ofPositionDeletes()
                .withPath("deletes.parquet")
                .withFileSizeInBytes(1)
                .withRecordCount(deletedOfAHundred)
                .withReferencedDataFile(data.location())
                .build();
        return new LiveFile(table, data, List.of(deletes));
    }

    private List<LiveFile> files(int count, long bytes) {
        return Stream.generate(() -> file(bytes, 0)).limit(count).collect(Collectors.toList());
    }

    @Test
    void smallFilesMergeOnceThereAreEnoughOfOneKindAndLeaveLargerOnesAlone() {
        List<LiveFile> small = files(8, 10 * KIB);
        List<LiveFile> all = new ArrayList<>(small);
        all.add(file(2000 * KIB, 0));

        assertThat(CompactionPolicy.BUSY.pick(table, all, file -> "").get(0))
                .containsExactlyInAnyOrderElementsOf(small);
        assertThat(CompactionPolicy.BUSY.pick(table, all.subList(1, 9), file -> ""))
                .isEmpty();
        assertThat(CompactionPolicy.BUSY.pick(table, all, file -> all.indexOf(file) % 2))
                .isEmpty();
    }

    @Test
    void aLargeFileIsRewrittenOnlyForItsDeletedRowsAndSoonerAtRest() {
        List<LiveFile> files = List.of(file(120_000 * KIB, 5), file(120_000 * KIB, 20));

        assertThat(CompactionPolicy.BUSY.pick(table, files, file -> "")).isEmpty();
        assertThat(CompactionPolicy.AT_REST.pick(table, files, file -> "")).containsExactly(List.of(files.get(1)));
        assertThat(CompactionPolicy.BUSY.pick(table, List.of(file(120_000 * KIB, 50)), file -> ""))
                .hasSize(1);
    }

    @Test
    void oneCommitTakesAllPartitionsUpToAFewTargetSizes() {
        List<LiveFile> small =
                Stream.generate(() -> file(10 * KIB, 50)).limit(500).toList();
        List<LiveFile> large =
                Stream.generate(() -> file(256 * KIB * KIB, 50)).limit(9).toList();

        assertThat(CompactionPolicy.BUSY.pick(table, small, LiveFile::location)).hasSize(500);
        assertThat(CompactionPolicy.BUSY.pick(table, large, LiveFile::location)).hasSize(4);
    }

    @Test
    void aRowIsRewrittenAFewTimesInAThousandCommits() {
        List<LiveFile> files = new ArrayList<>();
        long rewritten = 0;
        for (int commit = 0; commit < 1000; commit++) {
            files.add(file(100 * KIB, 0));
            for (List<LiveFile> picked : CompactionPolicy.BUSY.pick(table, files, file -> "")) {
                long bytes = picked.stream().mapToLong(LiveFile::liveBytes).sum();
                files.removeAll(picked);
                files.add(file(bytes, 0));
                rewritten += bytes;
            }
        }

        assertThat(rewritten).isLessThan(4 * 1000 * 100 * KIB);
        assertThat(files).hasSizeLessThan(40);
    }
}
