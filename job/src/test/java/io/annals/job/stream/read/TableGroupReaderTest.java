package io.annals.job.stream.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.source.SourceCommand;
import io.annals.core.problem.StartOverException;
import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.job.Workspace;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.store.Claim;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.JobIdentity;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TableGroupReaderTest {
    private static final String TABLE = "shop.items";

    @TempDir
    Path folder;

    private final List<StreamItem> items = new ArrayList<>();
    private Workspace project;
    private int parsed;

    @Test
    void eachRecordIsParsedOnceThoughItIsHeldBackForANewColumn() {
        TableGroupReader reader = reader("columns: {id: INT}, new-columns: add");

        read(
                reader,
                "{'id': 1, 'at': '2024-01-01'}",
                "{'id': 2, 'at': '2024-01-01', 'v': 1}",
                "{'id': 3, 'at': '2024-01-01'}");
        assertThat(items).hasSizeLessThan(2);
        reader.flush(items::add);

        assertThat(items).hasSize(3).allMatch(StreamItem.Entry.class::isInstance);
        assertThat(project.pipeline().locateSingle().tableSchema().struct().field("v"))
                .isNotNull();
        assertThat(parsed).isEqualTo(3);
    }

    @Test
    void aPausedTableDropsWhatItHoldsAndWhatIsStillComing() {
        TableGroupReader reader = reader("columns: {id: INT}, new-columns: add");
        read(reader, "{'id': 1, 'at': '2024-01-01', 'v': 1}");

        assertThat(reader.paused(TABLE, 7, 2)).isEqualTo(new StreamItem.Report(new TaskReport.Paused(TABLE, 7, 2)));
        read(reader, "{'id': 2, 'at': '2024-01-01'}");
        reader.flush(items::add);

        assertThat(items).isEmpty();
    }

    @Test
    void aReaderWhoseEpochHasPassedEmitsNothingAndMakesTheJobStartOver() {
        TableGroupReader reader = reader("columns: {id: INT}");
        project.annals("rebuild").succeeded();

        assertThatThrownBy(() -> read(reader, "{'id': 1, 'at': '2024-01-01'}")).isInstanceOf(StartOverException.class);
        assertThat(items).isEmpty();
    }

    private TableGroupReader reader(String columns) {
        project = new Workspace(folder).table(columns + ", key: [id], time: at");
        TableGroup group = project.pipeline().groups().get(0);
        Heartbeat heartbeat = new Heartbeat("job", HeartbeatRecord.Role.JOB, WriterProcess.LOCAL);
        Payloads counting = new Payloads() {
            @Override
            public Datum value(Message message) {
                parsed++;
                return JSON.value(message);
            }

            @Override
            public Object key(Message message) {
                return JSON.key(message);
            }
        };
        JobIdentity job = new JobIdentity("job", HeartbeatRecord.Role.JOB, TakeoverPolicy.RESPECT);
        TableGroupReader reader = new TableGroupReader(
                new TableGroupSpec(group, job, Map.of(), null, group::locate),
                counting,
                TaskRuntime.local(Runnable::run, new UnregisteredMetricsGroup()));
        try (StoreSnapshot seen = group.locate(TABLE).openOrCreate();
                StoreWriter writer = new Claim(seen, heartbeat).newEpoch(TakeoverPolicy.RESPECT)) {
            reader.begin(new SourceCommand.Read(
                    TABLE, 0, writer.epoch(), Offsets.NONE, ReadAhead.NONE, Map.of("items", "id"), Offsets.NONE));
        } finally {
            heartbeat.stop(HeartbeatRecord.State.ENDED);
        }
        return reader;
    }

    private void read(TableGroupReader reader, String... records) {
        for (int offset = 0; offset < records.length; offset++) {
            byte[] value = records[offset].replace('\'', '"').getBytes(UTF_8);
            reader.handle(new Message(null, value, 0, "items", header -> null), 0, offset, items::add);
        }
    }
}
