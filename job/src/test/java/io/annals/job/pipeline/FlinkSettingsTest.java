package io.annals.job.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.state.rocksdb.RocksDBConfigurableOptions;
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
    void onlyShortIntervalsShrinkRocksDbsFirstLevel(String flink, int mebibytes) {
        Pipeline pipeline = Yaml.pipeline(
                "flink: {" + flink + "}\ntables: {a.b: {columns: {id: INT}, key: [id], time: at}}", Map.of());

        Configuration settings = FlinkSettings.streaming(new Configuration(), pipeline);

        assertThat(settings.get(RocksDBConfigurableOptions.MAX_SIZE_LEVEL_BASE).getMebiBytes())
                .isEqualTo(mebibytes);
    }
}
