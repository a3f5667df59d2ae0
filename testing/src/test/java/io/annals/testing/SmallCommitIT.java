package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.core.timeline.Version;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryScan;
import io.annals.store.history.HistoryWriter;
import io.annals.testing.rig.Project;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a commit of a few rows must not spend its time on. */
class SmallCommitIT {
    @Test
    void writingDataAndDeleteFilesDoesNotReadHadoopsDefaults(@TempDir Path folder) throws Exception {
        Project project = new Project(folder).table("columns: {id: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,at", "1,2024-01-01", "2,2024-01-01"))
                .succeeded();
        List<String> asked = new ArrayList<>();
        ClassLoader watching = new ClassLoader(getClass().getClassLoader()) {
            @Override
            public URL getResource(String name) {
                asked.add(name);
                return super.getResource(name);
            }
        };

        TemporaryClassLoaderContext watched = TemporaryClassLoaderContext.of(watching);
        try (watched;
                StoreWriter session = project.claim();
                HistoryWriter writer = session.snapshot().target().historyWriter(KeyGroups.ALL, Clock.SYSTEM)) {
            StoreSnapshot tables = session.snapshot();
            HistoryScan scan = tables.scanHistory();
            List<Version> rows = new ArrayList<>();
            scan.readAll(stored -> rows.add(stored.version()));
            writer.remove(rows.get(0));
            writer.add(rows.get(0));
            WriteResult written = WriteResult.of(writer.finish());
            session.commit(tables.position().next("run", written, Set.of()), List.of(Prepared.of(written)), null);

            assertThat(project.<Map<String, String>>look(
                            now -> now.history().currentSnapshot().summary()))
                    .containsKeys("added-data-files", "added-position-delete-files");
            assertThat(asked).doesNotContain("core-default.xml");
            assertThat(new Configuration().get("fs.defaultFS")).isNotNull();
            assertThat(asked).contains("core-default.xml");
        }
    }
}
