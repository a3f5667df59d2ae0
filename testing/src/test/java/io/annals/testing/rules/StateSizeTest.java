package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a key costs in state, counted and not timed. */
class StateSizeTest {
    private final MemoryTable table = new MemoryTable(Shape.PLAIN);

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 1_000_000})
    void changesNewestFirstReadAFewSmallPagesEach(int sameInARow) {
        int count = 100_000;

        send(IntStream.range(0, count).map(index -> count - index), time -> time / sameInARow);

        assertThat(table.history()).hasSize(count / sameInARow + (sameInARow == 1 ? 0 : 1));
        assertThat(table.pageReads).isLessThan(10L * count);
        assertThat(table.largestPage()).isLessThan(4096);
        assertThat(table.largestHead()).isLessThanOrEqualTo(512);
    }

    @Test
    void aChangeInOrderReadsLittleButTheHead() {
        send(IntStream.range(0, 50_000), time -> time);

        assertThat(table.pageReads).isLessThan(50_000 / 5);
        assertThat(table.largestHead()).isLessThanOrEqualTo(512);
    }

    @Test
    void anUnchangedDuplicateCostsAFewBytes() {
        send(IntStream.range(0, 50_000), time -> 7);

        assertThat(table.history()).hasSize(1);
        assertThat(table.stateBytes()).isLessThan(50_000 * 14);
        assertThat(table.pageReads).isLessThan(50_000 / 10);
    }

    private void send(IntStream times, IntUnaryOperator value) {
        table.apply(new Step.Send(times.mapToObj(time -> new Fact(
                        Fact.Kind.CHANGE, 1, time, null, null, Map.of("a", "some text", "b", value.applyAsInt(time))))
                .toList()));
    }
}
