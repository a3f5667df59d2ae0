package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;

/** Sends 1,000 events a second to a running job, and notes when the history reflects each. */
record LatencyProbe(Bench bench, Project project, String topic, Events events) {
    private static final int TICK_MILLIS = 10;
    private static final Duration WARM_UP = Duration.ofSeconds(20);

    private record Sent(TopicPartition partition, long offset, long atMillis) {}

    /** The seconds from each event's append to the first sight of a history that has it. */
    List<Double> measure(ProcessBuilder job, Duration length) throws Exception {
        long before = project.committed();
        Collection<Sent> waiting = new ConcurrentLinkedQueue<>();
        List<Double> delays = new ArrayList<>();
        Process process = Processes.start(job, project.folder().resolve("output"));
        ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor();
        try (KafkaProducer<byte[], byte[]> producer = bench.kafka().producer(Map.of("linger.ms", 0));
                HistoryTables tables = project.tables()) {
            Future<?> sending = sender.scheduleAtFixedRate(
                    () -> events.emit(TICK_MILLIS, 0, event -> {
                        var unused = producer.send(
                                Bench.record(topic, event),
                                (sent, error) -> waiting.add(new Sent(
                                        new TopicPartition(topic, sent.partition()), sent.offset(), sent.timestamp())));
                    }),
                    0,
                    TICK_MILLIS,
                    TimeUnit.MILLISECONDS);
            Rig.await("the job's first commit", () -> project.committed() > before);
            long from = System.currentTimeMillis() + WARM_UP.toMillis();
            long to = from + length.toMillis();
            while (System.currentTimeMillis() < to || waiting.stream().anyMatch(sent -> sent.atMillis < to)) {
                assertThat(process.isAlive() && !sending.isDone()).isTrue();
                Thread.sleep(2 * TICK_MILLIS);
                tables.refresh();
                Map<TopicPartition, Long> next = tables.offsets().byPartition();
                long now = System.currentTimeMillis();
                if (!tables.isHistoryBehind()) {
                    waiting.removeIf(sent -> {
                        boolean readable = sent.offset < next.get(sent.partition);
                        if (readable && sent.atMillis >= from && sent.atMillis < to) {
                            delays.add((now - sent.atMillis) / 1000.0);
                        }
                        return readable;
                    });
                }
            }
            sending.cancel(false);
        } finally {
            sender.shutdown();
            process.destroy();
            process.waitFor();
        }
        return delays;
    }
}
