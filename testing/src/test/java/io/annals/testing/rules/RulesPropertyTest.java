package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Collections2;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random input against the naive model, checked after every step. */
class RulesPropertyTest {
    @Test
    void editsAddUpToTheModelInAnyOrderOfArrival() {
        Random random = new Random(Story.seed("changes"));
        for (int round = 0; round < 400; round++) {
            Shape shape = Shape.random(random).filtered(random);
            Checked table = new Checked(random, shape, 12);
            for (Fact fact :
                    new Story(random, shape, 2, 12).truncating(round % 2 * 10).changes(40)) {
                table.apply(new Step.Send(List.of(fact)));
            }
        }
    }

    @Test
    void aTruncateThatAnEarlierOneOvertakesNoLongerEndsAChangeThatCountsAtItsTime() {
        Shape shape = new Shape(null, false, false, true, false, "mariadb");
        List<Fact> facts = List.of(
                new Fact(Fact.Kind.CHANGE, 0, 4, 10, null, Map.of("a", "x", "b", 1, "u", 2), 1),
                new Fact(Fact.Kind.TRUNCATE, 0, 3, 13, null, null, 1),
                new Fact(Fact.Kind.TRUNCATE, 0, 2, 21, null, null, 1));
        for (List<Fact> order : Collections2.permutations(facts)) {
            MemoryTable table = new MemoryTable(shape);
            table.apply(new Step.Send(order));
            assertThat(table.history()).as("%s", order).containsExactly("0 x 1 2 2024-01-01T03:00:00Z null");
        }
    }

    /** The key has moved to table 1 when table 0 is truncated, so two rows have it at the delete. */
    @Test
    void anOutrankedChangeStillSaysWhichTableALateTruncateMustBeOf() {
        List<String> history = afterTransaction(
                inTransaction(Fact.Kind.CHANGE, 14, 1, false),
                inTransaction(Fact.Kind.CHANGE, 16, 1, false),
                inTransaction(Fact.Kind.CHANGE, 18, 1, true),
                inTransaction(Fact.Kind.DELETE, 20, 1, false),
                inTransaction(Fact.Kind.TRUNCATE, 15, 0, false));

        assertThat(history).containsExactly("0 x 1 2 " + Fact.instant(1) + " null");
    }

    /** The change at 8 puts the key back in table 1 before that is truncated, so the delete finds only the row that was created at 12. */
    @Test
    void anOutrankedChangeStillUndoesALateOneOfAnotherTable() {
        List<String> history = afterTransaction(
                inTransaction(Fact.Kind.CHANGE, 4, 1, false),
                inTransaction(Fact.Kind.CHANGE, 8, 1, false),
                inTransaction(Fact.Kind.CHANGE, 14, 1, false),
                inTransaction(Fact.Kind.CHANGE, 6, 0, false),
                inTransaction(Fact.Kind.TRUNCATE, 11, 1, false),
                inTransaction(Fact.Kind.CHANGE, 12, 1, true),
                inTransaction(Fact.Kind.DELETE, 16, 1, false));

        assertThat(history).containsExactly("0 x 1 2 " + Fact.instant(1) + " " + Fact.instant(2));
    }

    /** An event of key 0 in one transaction of PostgreSQL, at hour 2. */
    private static Fact inTransaction(Fact.Kind kind, int position, int table, boolean creates) {
        Map<String, Object> values = kind == Fact.Kind.CHANGE ? Map.of("a", "x", "b", 1, "u", 2) : null;
        return new Fact(kind, 0, 2, position, null, values, null, new Fact.Event(table, creates, 1, null));
    }

    /** The history of a key that has been in table 0 since hour 1, once these events have arrived in this order. */
    private static List<String> afterTransaction(Fact... events) {
        MemoryTable table = new MemoryTable(new Shape(null, false, false, false, false, "postgresql"));
        Map<String, Object> values = Map.of("a", "x", "b", 1, "u", 2);
        Fact earlier = new Fact(Fact.Kind.CHANGE, 0, 1, 2, null, values, null, new Fact.Event(0, false, 0, null));
        table.apply(new Step.Send(List.of(earlier)));
        table.apply(new Step.Send(List.of(events)));
        return table.history();
    }

    @Test
    void aTruncateOfAnotherTableMovesOneThatComesAfterAReplay() {
        MemoryTable table = new MemoryTable(new Shape(null, false, false, false, false, "mysql"));
        Fact.Event own = new Fact.Event(0, false, null, null);
        Fact.Event other = new Fact.Event(1, false, null, null);

        table.apply(new Step.LoadChanges(List.of(
                new Fact(Fact.Kind.CHANGE, 0, 2, 14, null, Map.of("a", "x", "b", 1, "u", 2), 1, own),
                new Fact(Fact.Kind.TRUNCATE, 0, 8, 33, null, null, 1, other))));
        table.apply(new Step.Send(List.of(new Fact(Fact.Kind.TRUNCATE, 0, 9, 27, null, null, 1, own))));

        assertThat(table.history()).containsExactly("0 x 1 2 " + Fact.instant(2) + " " + Fact.instant(8));
    }

    /** The update of b lacks the filter's field, so it counts only because of the row below it, all of whose values are outranked. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUntestedUpdateFindsAnOutrankedRowAtItsInstant(boolean retracted) {
        MemoryTable table = new MemoryTable(
                new Shape("absent", false, false, true, false, null, true, null, List.of(), false, "a <> 'y'"));
        if (retracted) {
            table.apply(new Step.Send(List.of(
                    new Fact(Fact.Kind.CHANGE, 0, 2, 1, null, Map.of("a", "w", "b", 9, "u", 0)),
                    new Fact(Fact.Kind.CHANGE, 0, 2, 3, null, Map.of("a", "x", "b", 9, "u", 0)))));
            table.apply(new Step.RetractSpan(2, 3, null, null, "b"));
        } else {
            Fact row = new Fact(Fact.Kind.EXTRACTED, 0, 2, null, null, Map.of("a", "w", "u", 0));
            table.apply(new Step.LoadExtract(2, List.of(row), null, true));
            table.apply(new Step.Send(List.of(new Fact(Fact.Kind.CHANGE, 0, 2, 3, null, Map.of("a", "x", "u", 0)))));
        }

        table.apply(new Step.Send(List.of(new Fact(Fact.Kind.CHANGE, 0, 2, 2, null, Map.of("b", 1)))));

        assertThat(table.history()).containsExactly("0 x 1 0 " + Fact.instant(2) + " null");
    }

    /** The change voids both reads of the database, which gives the extract at 9 a moment of its own. */
    @Test
    void aSnapshotEndsAKeyWhoseLastMomentIsAnExtractThatRepeatsTheOneBefore() {
        MemoryTable table =
                new MemoryTable(new Shape(null, false, false, true, false, "mysql").withCompleteSnapshots());
        Map<String, Object> values = Map.of("a", "x", "b", 1, "u", 1);
        for (int hour : List.of(2, 4, 9)) {
            Fact row = new Fact(Fact.Kind.EXTRACTED, 0, hour, null, null, values);
            table.apply(new Step.LoadExtract(hour, List.of(row), null, false, hour < 9 ? 0 : null));
        }

        table.apply(new Step.LoadChanges(List.of(
                new Fact(Fact.Kind.CHANGE, 0, 1, 18, null, values, 1, new Fact.Event(1, true, null, null)),
                new Fact(Fact.Kind.CHANGE, 1, 10, 28, null, values, 1, new Fact.Event(0, true, null, null)),
                new Fact(Fact.Kind.READ, 2, 11, 38, null, values, null, new Fact.Event(1, false, null, null, "first")),
                new Fact(
                        Fact.Kind.READ, 3, 11, 38, null, values, null, new Fact.Event(1, false, null, null, "last")))));

        assertThat(table.history()).contains("0 x 1 1 " + Fact.instant(1) + " " + Fact.instant(11));
    }

    @Test
    void soTheyDoForKeysWhosePastFillsManyPages() {
        Random random = new Random(Story.seed("long timelines"));
        for (int round = 0; round < 14; round++) {
            Shape shape = Shape.random(random);
            Checked table = new Checked(random, shape, 6000);
            Story story = new Story(random, shape, 1, 6000).truncating(round % 2 * 100);
            for (int step = 0; step < 5; step++) {
                List<Fact> facts = story.changes(shape.debezium() ? 200 : 1200);
                if (random.nextBoolean()) {
                    facts.sort(Comparator.comparing(
                            Fact::time, random.nextBoolean() ? Comparator.naturalOrder() : Comparator.reverseOrder()));
                }
                table.apply(step == 2 ? new Step.LoadChanges(facts) : new Step.Send(facts));
            }
        }
    }

    @Test
    void changesExtractsVersionsAndRetractionsMix() {
        Random random = new Random(Story.seed("mixed"));
        for (int round = 0; round < 500; round++) {
            Shape shape = Shape.random(random);
            Checked table = new Checked(random, shape, 20);
            Story story = new Story(random, shape, 3, 20).truncating(round % 2 * 8);
            for (int step = 0; step < 14; step++) {
                table.apply(story.step(table.model, 8));
            }
        }
    }

    @Test
    void partialUpdatesKeepTheVerdictOfAFilterInAnyOrderOfArrival() {
        Random random = new Random(Story.seed("filters"));
        for (int round = 0; round < 300; round++) {
            Shape shape = new Shape(
                            round % 4 < 2 ? "absent" : "null-or-absent",
                            false,
                            false,
                            random.nextBoolean(),
                            false,
                            null)
                    .filtered(Shape.FILTERS.get(round % 2));
            int hours = 2 + random.nextInt(12);
            Checked table = new Checked(random, shape, hours);
            Story story = new Story(random, shape, 2, hours);
            for (int step = 0; step < 20; step++) {
                table.apply(round % 3 == 0 ? story.step(table.model, 3) : new Step.Send(story.changes(2)));
            }
        }
    }

    @Test
    void soDoScopesOptionalColumnsBadRowsOwnTimesAndEarlyFirstVersions() {
        Random random = new Random(Story.seed("untidy"));
        for (int round = 0; round < Integer.getInteger("rounds", 600); round++) {
            Shape shape = Shape.random(random).varied(random);
            Checked table = new Checked(random, shape, 20);
            Story story = new Story(random, shape, 3, 20).untidy().truncating(round % 2 * 8);
            for (int step = 0; step < 16; step++) {
                table.apply(random.nextInt(4) == 0 && !shape.until() ? story.extract() : story.step(table.model, 4));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mysql"})
    void soDoPartitionsTransactionsRestoresAndSnapshotsOfAnyAge(String connector) {
        Random random = new Random(Story.seed("captured from " + connector));
        for (int round = 0; round < Integer.getInteger("rounds", 150); round++) {
            int hours = round % 5 == 0 ? 400 : 2 + random.nextInt(12);
            Shape shape = new Shape(null, false, false, random.nextBoolean(), false, connector)
                    .restoredAt(random.ints(random.nextInt(3), 0, hours).boxed().toList())
                    .filtered(random);
            Checked table = new Checked(random, shape, hours);
            Story story =
                    new Story(random, shape, 2, hours).truncating(round % 3 * 6).capturing(1 + random.nextInt(3));
            for (int step = 0; step < 30; step++) {
                table.apply(round % 2 == 0 ? new Step.Send(story.changes(2)) : story.step(table.model, 3));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mysql"})
    void soDoSnapshotsThatEndKeysAndReadsOfALiveDatabase(String connector) {
        Random random = new Random(Story.seed("snapshots of " + connector));
        for (int round = 0; round < Integer.getInteger("rounds", 200); round++) {
            int hours = round % 5 == 0 ? 400 : 2 + random.nextInt(12);
            Shape shape = new Shape(null, false, false, random.nextBoolean(), false, connector)
                    .restoredAt(random.ints(random.nextInt(2), 0, hours).boxed().toList())
                    .withCompleteSnapshots()
                    .filtered(random);
            Checked table = new Checked(random, shape, hours);
            Story story = new Story(random, shape, 4, hours)
                    .truncating(round % 3 * 10)
                    .capturing(1 + random.nextInt(2));
            List<Fact> unsent = new ArrayList<>();
            for (int step = 0; step < 30; step++) {
                unsent.addAll(random.nextInt(5) == 0 ? story.snapshot(3) : story.changes(1));
                Collections.shuffle(unsent, random);
                List<Fact> some = unsent.subList(0, Math.min(unsent.size(), 2));
                table.apply(
                        round % 2 == 1 && step % 3 == 0
                                ? new Step.LoadChanges(List.copyOf(some))
                                : new Step.Send(List.copyOf(some)));
                some.clear();
                if (round % 2 == 1 && step % 2 == 0) {
                    table.apply(random.nextInt(3) == 0 ? story.liveRead() : story.step(table.model, 2));
                }
            }
        }
    }

    @Test
    void soDoRetractedSpansUndosOverridesAndErasedColumns() {
        Random random = new Random(Story.seed("corrections"));
        for (int round = 0; round < Integer.getInteger("rounds", 600); round++) {
            Shape plain = Shape.random(random).varied(random);
            Shape shape = plain.debezium() && random.nextBoolean() ? plain.withCompleteSnapshots() : plain;
            Checked table = new Checked(random, shape, round % 2 == 0 ? 5 : 20);
            Story story = new Story(random, shape, 3, round % 2 == 0 ? 5 : 20)
                    .untidy()
                    .truncating(round % 3 * 6);
            for (int step = 0; step < 20; step++) {
                int choice = random.nextInt(8);
                table.apply(
                        choice < 3
                                ? story.correction(table.model, true)
                                : choice == 3 && shape.debezium()
                                        ? new Step.Send(story.snapshot(3))
                                        : story.step(table.model, 6));
            }
        }
    }
}
