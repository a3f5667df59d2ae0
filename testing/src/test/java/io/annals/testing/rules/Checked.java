package io.annals.testing.rules;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.state.Trimming;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.commons.lang3.StringUtils;

/**
 * A table in memory beside the naive model, compared after every step. Its state is often so small that nearly every late change is a
 * miss. Between steps it is swept, or lost and built from the history, and time passes.
 */
final class Checked {
    private static final int STEPS_FOR_A_LOOK_BACK = 8;

    final Model model;
    final MemoryTable table;
    /** Whether the history must be the model's after an expiry too. It need not be where a late record can void or move a key's baseline. */
    boolean predictable = true;

    private final Random random;
    private final Shape shape;
    private final int hours;
    private final boolean disturbed;
    private final List<Object> steps = new ArrayList<>();

    /** The model's history after each step, by the time of recording, as far as no erasure or expiry has changed it since. */
    private final Map<Long, List<String>> known = new HashMap<>();

    Checked(Random random, Shape shape, int hours) {
        this.random = random;
        this.shape = shape;
        this.hours = hours;
        model = new Model(shape);
        // A long timeline would be replayed for each change.
        disturbed = random.nextInt(4) > 0 && hours < 1000;
        table = new MemoryTable(
                shape,
                disturbed ? new Trimming(1 + random.nextInt(3), random.nextInt(3) / 2 * 2000L) : Trimming.DEFAULT);
    }

    /** It leaves out a step that the cut-off forbids. */
    void apply(Step step) {
        if (!model.allows(step)) {
            return;
        }
        // What an erasure of columns has destroyed, no late change brings back.
        predictable &= !model.mayNeedExpiredValues(step) && !(step instanceof Step.EraseColumn);
        int disturbance = disturbed ? random.nextInt(8) : -1;
        table.state.nowMillis += 1000;
        if (disturbance == 0) {
            steps.add("a sweep");
            table.sweep();
        } else if (disturbance == 1) {
            int hour = hours - random.nextInt(1 + hours / 2);
            steps.add("a start from the history at " + hour);
            table.startFromHistory(hour);
        }
        steps.add(step);
        try {
            List<String> before = step instanceof Step.Expire ? table.history() : null;
            model.apply(step);
            table.apply(step);
            if (before != null) {
                assertThat(table.history()).isEqualTo(model.unexpired(before));
            }
            if (model.cutOff != null) {
                table.assertAgreesWithJournal();
            }
            if (predictable || model.cutOff == null) {
                assertThat(model.fromCutOff(table.history())).isEqualTo(model.fromCutOff(model.history()));
            }
            table.assertVerified();
            if (step instanceof Step.EraseColumn || model.cutOff != null) {
                known.clear();
            } else {
                known.put(table.now(), model.history());
            }
            if (random.nextInt(STEPS_FOR_A_LOOK_BACK) == 0) {
                assertKnown();
            }
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    shape + " after\n"
                            + StringUtils.right(
                                    steps.stream().map(String::valueOf).collect(joining("\n")), 20_000),
                    e);
        }
    }

    /** The model knows the times between steps. For those inside a step, and after an erasure or an expiry, a replay stands in. */
    private void assertKnown() {
        Map<Long, List<String>> expected = new HashMap<>(known);
        for (int i = 0; i < 3 && !table.journal().isEmpty(); i++) {
            long time = table.journal()
                    .get(random.nextInt(table.journal().size()))
                    .origin()
                    .recordedAt();
            expected.computeIfAbsent(time, table::replayedAt);
        }
        table.known(expected.keySet())
                .forEach((time, history) ->
                        assertThat(history).as("known at %d", time).isEqualTo(expected.get(time)));
    }
}
