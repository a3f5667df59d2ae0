package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.util.ExecutorUtils;
import org.apache.kafka.clients.producer.KafkaProducer;

/** Sends 1,000 events a second to one table of a running job, and notes when its history reflects each. */
final class LatencyProbe implements AutoCloseable {
    private static final Duration WARM_UP = Duration.ofSeconds(20);

    private static final int TICK_MILLIS = 10;

    private record Sent(int partition, long offset, long atMillis) {}

    private final String topic;
    private final Tables tables;
    private final KafkaProducer<byte[], byte[]> producer;
    private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(2);
    private final List<Future<?>> tasks;
    private final Collection<Sent> waiting = new ConcurrentLinkedQueue<>();
    private final Map<Sent, Double> delays = new ConcurrentHashMap<>();

    /** It closes the tables. */
    LatencyProbe(Bench bench, Tables tables, String topic, Supplier<Events.Event> events) {
        this.topic = topic;
        this.tables = tables;
        producer = bench.kafka().producer(Map.of("linger.ms", 0));
        tasks = List.of(
                timer.scheduleAtFixedRate(
                        () -> Stream.generate(events).limit(TICK_MILLIS).forEach(this::send),
                        0,
                        TICK_MILLIS,
                        TimeUnit.MILLISECONDS),
                timer.scheduleWithFixedDelay(this::look, 0, 2 * TICK_MILLIS, TimeUnit.MILLISECONDS));
    }

    /** For the events that were appended between two times, the seconds until the first sight of a history that has them. */
    List<Double> delays(long fromMillis, long toMillis) {
        Rig.await("the commits", () -> {
            assertThat(tasks).noneMatch(Future::isDone);
            return System.currentTimeMillis() > toMillis
                    && waiting.stream().noneMatch(sent -> sent.atMillis < toMillis);
        });
        return delays.entrySet().stream()
                .filter(delay -> delay.getKey().atMillis >= fromMillis && delay.getKey().atMillis < toMillis)
                .map(Map.Entry::getValue)
                .toList();
    }

    /** Waits until the job has worked off its start, and a while longer. */
    void awaitSteady() throws InterruptedException {
        delays(0, System.currentTimeMillis() + 1000);
        Thread.sleep(WARM_UP.toMillis());
    }

    @Override
    public void close() {
        ExecutorUtils.gracefulShutdown(1, TimeUnit.MINUTES, timer);
        producer.close();
        tables.close();
    }

    private void send(Events.Event event) {
        var unused = producer.send(
                Bench.record(topic, event),
                (sent, error) -> waiting.add(new Sent(sent.partition(), sent.offset(), sent.timestamp())));
    }

    private void look() {
        tables.refresh();
        Offsets next = tables.snapshot().offsets();
        ReadAhead ahead = tables.snapshot().readAhead();
        long now = System.currentTimeMillis();
        if (!tables.snapshot().isHistoryBehind()) {
            waiting.removeIf(sent -> (sent.offset < next.get(topic, sent.partition, 0)
                            || ahead.has(new ReadAhead.Place(topic, sent.partition, sent.offset)))
                    && delays.put(sent, (now - sent.atMillis) / 1000.0) == null);
        }
    }
}
