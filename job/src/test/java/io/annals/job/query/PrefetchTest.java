package io.annals.job.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PrefetchTest {
    private final RuntimeException failure = new IllegalStateException("failed");

    @Test
    void everyValueComesOnceAndInOrder() {
        List<Integer> values = IntStream.range(0, 50_001).boxed().toList();
        List<Integer> consumed = new ArrayList<>();

        Prefetch.<Integer>run(values::forEach, value -> value, consumed::add);

        assertThat(consumed).isEqualTo(values);
    }

    @Test
    void aProducerThatFailsDoesNotPassForOneThatHasEnded() {
        assertThatThrownBy(() -> Prefetch.<Integer>run(
                        out -> {
                            out.accept(1);
                            throw failure;
                        },
                        value -> 1,
                        value -> {}))
                .isSameAs(failure);
    }

    @Test
    void aConsumerThatFailsEndsTheProducer() {
        AtomicBoolean ended = new AtomicBoolean();

        assertThatThrownBy(() -> Prefetch.<Integer>run(
                        out -> {
                            try {
                                Stream.generate(() -> 1).forEach(out);
                            } finally {
                                ended.set(true);
                            }
                        },
                        value -> 1,
                        value -> {
                            throw failure;
                        }))
                .isSameAs(failure);
        assertThat(ended).isTrue();
    }
}
