package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Rare stories in which a sweep or an expiry could drop something that a later record goes by. */
class ForgettingTest {

    private static final Shape SNAPSHOTS =
            new Shape(null, false, false, false, false, "postgresql").withCompleteSnapshots();
    private static final Shape OPTIONAL =
            new Shape(null, false, false, false, false, null, true, null, List.of(), false, null);
    private static final Map<String, Object> BAD = Map.of("a", "x", "b", 1, "u", "bad");

    @Test
    void aBadReadBringsBackAKeyThatItsSnapshotHadEndedAndASweepHasDropped() {
        MemoryTable table = new MemoryTable(SNAPSHOTS);
        table.apply(send(
                captured(Fact.Kind.CHANGE, 1, 0, 10, values("x"), null),
                captured(Fact.Kind.READ, 2, 2, 20, values("x"), "first"),
                captured(Fact.Kind.READ, 3, 2, 20, values("x"), "last")));
        assertThat(table.history()).contains("1 x 1 0 " + Fact.instant(0) + " " + Fact.instant(2));
        table.sweep();
        table.apply(send(captured(Fact.Kind.READ, 1, 3, 20, BAD, null)));

        assertThat(table.history()).contains("1 x 1 0 " + Fact.instant(0) + " null");
    }

    @Test
    void aSnapshotStillSaysNothingOfAKeyThatHadOnlyABadRead() {
        assertThat(history(
                        SNAPSHOTS,
                        send(
                                captured(Fact.Kind.READ, 2, 2, 20, values("x"), "first"),
                                captured(Fact.Kind.READ, 1, 2, 20, BAD, "last")),
                        new Step.Expire(3),
                        send(captured(Fact.Kind.CHANGE, 1, 1, 10, values("x"), null))))
                .contains("1 x 1 0 " + Fact.instant(1) + " null");
    }

    @Test
    void soDoesAnExtractWithABadRow() {
        assertThat(history(
                        Shape.PLAIN,
                        send(change(2, "y")),
                        extract(4, row(2, 0, values("x"))),
                        extract(8, row(1, 0, BAD)),
                        new Step.Expire(9),
                        send(change(6, "x"))))
                .containsExactly("1 x 1 0 " + Fact.instant(6) + " null");
    }

    @Test
    void anExtractThatLackedAKeyKeepsALateChangesValuesFromALaterExtractThatLacksAColumn() {
        assertThat(history(
                        OPTIONAL,
                        extract(12, row(1, 0, Map.of("a", "x", "u", 0))),
                        extract(8, row(2, 0, values("x"))),
                        new Step.Expire(13),
                        send(change(6, "y"))))
                .containsExactly("1 x null 0 " + Fact.instant(12) + " null");
    }

    @Test
    void soDoesAnExtractThatRepeatedTheColumn() {
        Map<String, Object> repeated = Map.of("a", "x", "b", 2, "u", 0);
        assertThat(history(
                        OPTIONAL,
                        extract(4, row(1, 0, repeated)),
                        extract(12, row(1, 0, Map.of("a", "z", "u", 0))),
                        extract(8, row(1, 0, repeated)),
                        new Step.Expire(13),
                        send(change(6, "y"))))
                .containsExactly("1 z 2 0 " + Fact.instant(12) + " null");
    }

    @Test
    void aFirstVersionThatOnlyAChangeBeforeTheExtractsHoldsTogetherKeepsItsEarlyStart() {
        MemoryTable table =
                new MemoryTable(new Shape(null, false, false, false, false, null, true, -1, List.of(), false, null));
        List.of(
                        extract(8, row(1, 0, Map.of("a", "x", "u", 0))),
                        extract(12, row(1, 0, values("x"))),
                        send(change(6, "x")),
                        new Step.Expire(13))
                .forEach(table::apply);

        assertThat(table.history()).containsExactly("1 x 1 0 " + Fact.instant(-1) + " null");
        table.assertAgreesWithJournal();
    }

    private static List<String> history(Shape shape, Step... steps) {
        MemoryTable table = new MemoryTable(shape);
        List.of(steps).forEach(table::apply);
        return table.history();
    }

    private static Step send(Fact... facts) {
        return new Step.Send(List.of(facts));
    }

    private static Step extract(int hour, Fact row) {
        return new Step.LoadExtract(hour, List.of(row));
    }

    private static Fact row(int id, int hour, Map<String, Object> values) {
        return new Fact(Fact.Kind.EXTRACTED, id, hour, null, null, values);
    }

    private static Fact change(int hour, String a) {
        return new Fact(Fact.Kind.CHANGE, 1, hour, null, null, values(a));
    }

    private static Fact captured(
            Fact.Kind kind, int id, int hour, int position, Map<String, Object> values, String bound) {
        return new Fact(
                kind, id, hour, position, null, values, null, new Fact.Event(0, false, position / 12, null, bound));
    }

    private static Map<String, Object> values(String a) {
        return Map.of("a", a, "b", 1, "u", 0);
    }
}
