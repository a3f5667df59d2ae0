package io.annals.store.iceberg;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.Pools;
import io.annals.store.TestTable;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.compaction.BackgroundWork;
import java.io.File;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Maintenance that is stopped or fenced leaves no copy of any row behind. */
@Timeout(120)
class StoppedMaintenanceTest {
    @TempDir
    Path folder;

    @Test
    void workThatOutlastsItsStopIsCleanedUpWhenItEnds() {
        CompletableFuture<Void> begun = new CompletableFuture<>();
        CompletableFuture<Void> unstuck = new CompletableFuture<>();
        AtomicBoolean written = new AtomicBoolean();
        CompletableFuture<Boolean> writtenAtCleanup = new CompletableFuture<>();
        BackgroundWork work = new BackgroundWork("shop.items", Pools.of(1, "test"), () -> {
            begun.complete(null);
            unstuck.join();
            written.set(true);
        });
        begun.join();

        // A task that is being cancelled does not wait.
        Thread.currentThread().interrupt();
        work.stop(() -> writtenAtCleanup.complete(written.get()));
        assertThat(Thread.interrupted()).isTrue();
        unstuck.complete(null);

        assertThat(writtenAtCleanup.join()).isTrue();
    }

    @Test
    void aFencedCompactionLeavesNeitherItsCopiesNorItsManifests() {
        try (TestTable table = new TestTable(folder, "id BIGINT, v BIGINT", Map.of())) {
            for (int id = 0; id < 8; id++) {
                table.commit(table.next(table.write(TestTable.rows(IntStream.of(id), 1), List.of())));
            }
            table.claim().close();
            Collection<File> before = files();

            assertThatThrownBy(() -> {
                        // The first step copies the files, and the second would commit them.
                        table.writer.maintain(2, Runnable::run);
                        table.writer.maintain(2, Runnable::run);
                    })
                    .isInstanceOf(TakenOverException.class);
            table.writer.close();
            assertThat(files()).containsExactlyInAnyOrderElementsOf(before);
        }
    }

    private Collection<File> files() {
        return FileUtils.listFiles(folder.toFile(), new String[] {"parquet", "avro"}, true);
    }
}
