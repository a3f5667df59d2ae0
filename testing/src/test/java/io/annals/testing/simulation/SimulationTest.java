package io.annals.testing.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.testing.model.Story;
import java.util.List;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.config.Configurator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The job's protocol under random schedules. {@code -Dschedules=N} runs more of them. */
class SimulationTest {
    private static final String LOGGER = "io.annals";
    private final Level level = LogManager.getLogger(LOGGER).getLevel();

    @BeforeEach
    void silenceTheLog() {
        Configurator.setLevel(LOGGER, Level.OFF);
    }

    @AfterEach
    void restoreTheLog() {
        Configurator.setLevel(LOGGER, level);
    }

    @Test
    void everyScheduleEndsWithTheModelsHistoryAndNoTableWaiting() {
        long first = Story.seed("simulation");
        int schedules = Integer.getInteger("schedules", 500);
        long start = Clock.SYSTEM.steadyMillis();
        for (int schedule = 0; schedule < schedules; schedule++) {
            run(first + schedule);
        }
        System.out.printf(
                "simulation: %,d schedules a minute%n",
                60_000L * schedules / Math.max(1, Clock.SYSTEM.steadyMillis() - start));
    }

    @Test
    void aSeedAlwaysGivesTheSameSchedule() {
        long first = Story.seed("repeated simulation");
        for (int schedule = 0; schedule < 10; schedule++) {
            assertThat(run(first + schedule)).isEqualTo(run(first + schedule));
        }
    }

    private static List<String> run(long seed) {
        Simulation simulation = new Simulation(seed);
        try {
            simulation.run();
        } catch (RuntimeException | AssertionError e) {
            List<String> log = simulation.log;
            throw new AssertionError(
                    "The schedule of -Dseed=" + seed + " has failed, after:\n"
                            + String.join("\n", log.subList(0, Math.min(200, log.size()))),
                    e);
        }
        return simulation.log;
    }
}
