package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.pipeline.FlinkSettings;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.state.rocksdb.RocksDBConfigurableOptions;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FlinkSettingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            parallelism.default: 1                | 256
            execution.checkpointing.interval: 5 s | 256
            execution.checkpointing.interval: 1 s | 32
            execution.checkpointing.interval: 1 s, state.backend.rocksdb.compaction.level.max-size-level-base: 64 mb | 64
            """)
    void onlyShortIntervalsShrinkRocksDbsFirstLevel(String flink, int mebibytes, @TempDir Path folder) {
        Project project =
                new Project(folder).table("columns: {id: INT}, key: [id], time: at", "flink: {" + flink + "}");

        Configuration settings = FlinkSettings.streaming(new Configuration(), project.pipeline());

        assertThat(settings.get(RocksDBConfigurableOptions.MAX_SIZE_LEVEL_BASE).getMebiBytes())
                .isEqualTo(mebibytes);
    }
}
