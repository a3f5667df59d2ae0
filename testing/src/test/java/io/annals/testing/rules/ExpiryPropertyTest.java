package io.annals.testing.rules;

import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Random input with expiries between, against a model that forgets nothing. An expiry must leave the other versions exactly as they
 * are, the history must stay what its journal gives, and from the cut-off on the tracked values must be the model's.
 */
class ExpiryPropertyTest {
    private static final int ROUNDS = Integer.getInteger("rounds", 300);

    @Test
    void changesExtractsAndCorrectionsOfAnyAgeMixWithExpiries() {
        Random random = new Random(Story.seed("expiries"));
        for (int round = 0; round < ROUNDS; round++) {
            Shape shape = Shape.random(random).varied(random);
            Checked table = new Checked(random, shape, 20);
            Story story = new Story(random, shape, 3, 20)
                    .untidy()
                    .truncating(round % 3 * 10)
                    .orderly();
            table.predictable = shape.firstFrom() == null;
            for (int step = 0; step < 24; step++) {
                int choice = random.nextInt(8);
                table.apply(
                        choice == 0
                                ? new Step.Expire(random.nextInt(1 + step))
                                : choice == 1
                                        ? story.correction(table.model, shape.alwaysHasB())
                                        : story.step(table.model, 6));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mysql"})
    void soDoSnapshotsTransactionsAndTruncates(String connector) {
        Random random = new Random(Story.seed("expiries of " + connector));
        for (int round = 0; round < ROUNDS / 2; round++) {
            int hours = round % 5 == 0 ? 400 : 12;
            Shape plain = new Shape(null, false, false, random.nextBoolean(), false, connector);
            Shape shape = random.nextBoolean() ? plain.withCompleteSnapshots() : plain;
            Checked table = new Checked(random, shape, hours);
            Story story = new Story(random, shape, 3, hours).truncating(round % 3 * 10);
            table.predictable = round % 2 == 0;
            story = table.predictable ? story.orderly().capturing(1) : story.capturing(1 + random.nextInt(2));
            for (int step = 0; step < 24; step++) {
                int choice = random.nextInt(10);
                table.apply(
                        choice == 0
                                ? new Step.Expire(random.nextInt(1 + step * hours / 20))
                                : choice == 1
                                        ? new Step.Send(story.snapshot(3))
                                        : choice == 2
                                                ? (table.predictable ? story.extract() : story.liveRead())
                                                : new Step.Send(story.changes(3)));
            }
        }
    }
}
