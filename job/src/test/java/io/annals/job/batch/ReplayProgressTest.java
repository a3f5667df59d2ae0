package io.annals.job.batch;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ReplayProgressTest {
    @Test
    void theEstimateGoesByThePaceSinceTheFirstStep() {
        ReplayProgress progress = new ReplayProgress("load", 500, () -> 0, status -> {});
        progress.close();
        long second = 1000;
        assertThat(progress.status(0, second)).isEqualTo("load: working");
        assertThat(progress.status(100, 50 * second)).isEqualTo("load: working");
        assertThat(progress.status(300, 60 * second)).isEqualTo("load: working, 30% done, about 36 s left");
        assertThat(progress.status(5000, 70 * second)).contains("99% done");
    }
}
