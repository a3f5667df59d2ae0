package io.annals.store.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.Cursor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PrefetchTest {
    private final List<Integer> values = IntStream.range(0, 50_001).boxed().toList();
    private final Cursor<Integer> source = new ArrayDeque<>(values)::poll;

    @Test
    void everyValueComesOnceAndInOrder() {
        List<Integer> taken = new ArrayList<>();

        new Prefetch<>(source, value -> value % 100, ForkJoinPool.commonPool()).forEach(taken::add);

        assertThat(taken).isEqualTo(values);
    }

    @Test
    void aSourceThatFailsDoesNotPassForOneThatHasEnded() {
        Cursor<Integer> failing = source.map(value -> 1 / (30_000 - value));

        assertThatThrownBy(() -> new Prefetch<>(failing, value -> 1, ForkJoinPool.commonPool()).forEach(value -> {}))
                .isInstanceOf(ArithmeticException.class);
    }
}
