package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.state.Trimming;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import java.util.List;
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
        assertThat(table.state.misses).isZero();
        assertThat(table.state.pageReads).isLessThan(10L * count);
        assertThat(table.state.largestPage()).isLessThan(4096);
        assertThat(table.state.largestHead()).isLessThanOrEqualTo(512);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1_000_000})
    void changesInOrderLeaveOneSmallHead(int sameInARow) {
        send(IntStream.range(0, 50_000), time -> time / sameInARow);

        assertThat(table.state.bytes()).isLessThan(200);
        assertThat(table.state.pageReads + table.state.misses).isZero();
    }

    @Test
    void aKeyThatKeepsGettingLateChangesIsReadOnceAndKeepsOnlyWhatTheyNeed() {
        for (int from = 0; from < 20_000; from += 100) {
            int first = from;
            send(
                    IntStream.range(0, 100).map(index -> first + (index == 99 ? 50 : index < 50 ? index : index + 1)),
                    time -> time);
            table.state.nowMillis += Trimming.DEFAULT.holdMillis() / 4;
        }

        assertThat(table.history()).hasSize(20_000);
        assertThat(table.state.misses).isOne();
        assertThat(table.state.bytes()).isLessThan(20_000);
        table.sweep();
        assertThat(table.state.bytes()).isLessThan(200);
    }

    @Test
    void deletedKeysLeaveAndNewOnesHaveNoMissesEvenOnceTheFilterIsFull() {
        for (int hour = 0; hour < 4000; hour += 2) {
            table.apply(new Step.Send(
                    List.of(change(hour, hour), new Fact(Fact.Kind.DELETE, hour, hour + 1, null, null, null))));
            table.sweep();
        }
        assertThat(table.state.bytes()).isLessThan(200);
        assertThat(table.state.misses).isZero();

        table.apply(new Step.Send(List.of(change(10, 5))));
        assertThat(table.state.misses).isOne();
        assertThat(table.history()).contains("10 x 1 null " + Fact.instant(5) + " " + Fact.instant(11));
    }

    @Test
    void newKeysWithOldTimesHaveNoMissesAndADeleteInTheFarFutureMakesNone() {
        int in2204 = 180 * 365 * 24;
        table.apply(new Step.Send(List.of(
                change(1, 100),
                new Fact(Fact.Kind.DELETE, 1, 101, null, null, null),
                change(2, 100),
                new Fact(Fact.Kind.DELETE, 2, in2204, null, null, null))));
        table.sweep();

        table.apply(new Step.Send(
                IntStream.range(3, 1000).mapToObj(id -> change(id, 0)).toList()));
        table.apply(new Step.Send(List.of(change(1, 102))));

        assertThat(table.state.misses).isZero();
    }

    private static Fact change(int id, int hour) {
        return new Fact(Fact.Kind.CHANGE, id, hour, null, null, Map.of("a", "x", "b", 1));
    }

    private void send(IntStream times, IntUnaryOperator value) {
        table.apply(new Step.Send(times.mapToObj(time -> new Fact(
                        Fact.Kind.CHANGE, 1, time, null, null, Map.of("a", "some text", "b", value.applyAsInt(time))))
                .toList()));
    }
}
