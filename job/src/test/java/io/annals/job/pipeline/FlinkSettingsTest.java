package io.annals.job.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.state.rocksdb.RocksDBConfigurableOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FlinkSettingsTest {
    private static final String TABLE = "tables: {a.b: {columns: {id: INT}, key: [id], time: at}}";

    @Test
    void onAClusterThatForbidsSettingsInCodeOnlyThePermittedAndThePipelinesOwnAreAdded() {
        Map<String, String> cluster = new HashMap<>(Map.of(
                "execution.program-config.enabled", "false",
                "execution.program-config.wildcards", "pipeline.generic-types;pipeline.name"));
        Pipeline pipeline = Yaml.pipeline("flink: {parallelism.default: 3}\n" + TABLE, Map.of());

        assertThatThrownBy(() -> FlinkSettings.streaming(Configuration.fromMap(cluster), pipeline))
                .hasMessageContaining("Set execution.checkpointing.interval");
        cluster.put("execution.checkpointing.interval", "1 min");
        assertThat(FlinkSettings.streaming(Configuration.fromMap(cluster), pipeline)
                        .keySet())
                .filteredOn(key -> !cluster.containsKey(key))
                .containsExactlyInAnyOrder(
                        "parallelism.default",
                        "pipeline.generic-types",
                        "pipeline.object-reuse",
                        "pipeline.max-parallelism");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            parallelism.default: 1                | 256
            execution.checkpointing.interval: 5 s | 256
            execution.checkpointing.interval: 1 s | 32
            execution.checkpointing.interval: 1 s, state.backend.rocksdb.compaction.level.max-size-level-base: 64 mb | 64
            """)
    void onlyShortIntervalsShrinkRocksDbsFirstLevel(String flink, int mebibytes) {
        Pipeline pipeline = Yaml.pipeline("flink: {" + flink + "}\n" + TABLE, Map.of());

        Configuration settings = FlinkSettings.streaming(new Configuration(), pipeline);

        assertThat(settings.get(RocksDBConfigurableOptions.MAX_SIZE_LEVEL_BASE).getMebiBytes())
                .isEqualTo(mebibytes);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "execution.checkpointing.interval-during-backlog: 5 min",
                "execution.checkpointing.interval: 1 s, execution.checkpointing.interval-during-backlog: 5 min",
                "execution.checkpointing.min-pause: 1 s, execution.checkpointing.timeout: 1 h",
                "state.backend.type: hashmap, state.changelog.enabled: true"
            })
    void aBatchJobTakesTheSettingsThatAreMeantForRun(String flink) {
        Pipeline own = Yaml.pipeline("flink: {" + flink + "}\n" + TABLE, Map.of());

        for (Configuration settings : List.of(
                FlinkSettings.batch(new Configuration(), own),
                FlinkSettings.batch(Configuration.fromMap(own.flink()), Yaml.pipeline(TABLE, Map.of())))) {
            StreamExecutionEnvironment job = new StreamExecutionEnvironment(settings);
            job.fromSequence(1, 2).sinkTo(new DiscardingSink<>());

            assertThat(job.getStreamGraph().getJobType()).isEqualTo(JobType.BATCH);
        }
    }
}
