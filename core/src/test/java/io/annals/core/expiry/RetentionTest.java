package io.annals.core.expiry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.row.Micros;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetentionTest {

    private static final long NOW = at("2024-03-31T12:00:00.75Z");

    @ParameterizedTest
    @CsvSource({
        "2y, 2022-03-31T12:00:00Z",
        "1mo, 2024-02-29T12:00:00Z",
        "18 Months, 2022-09-30T12:00:00Z",
        "2w, 2024-03-17T12:00:00Z",
        "30d, 2024-03-01T12:00:00Z",
        "90min, 2024-03-31T10:30:00Z"
    })
    void theCutOffFollowsTheCalendar(String text, String cutOff) {
        assertThat(Retention.parse(text).cutOffAt(NOW)).isEqualTo(at(cutOff));
    }

    @ParameterizedTest
    @ValueSource(strings = {"2", "2m", "2M", "0d", "-1d", "1.5y", "y", "", "1y6mo", "999999y", "99999999999999999999d"})
    void whatCouldBeMisreadIsRefused(String text) {
        assertThatThrownBy(() -> Retention.parse(text)).isInstanceOf(IllegalArgumentException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "2y, 2022-03-30T12:00:00Z, true",
        "2y, 2022-03-30T12:00:01Z, false",
        "10h, 2024-03-31T01:00:00Z, true",
        "10h, 2024-03-31T01:00:01Z, false",
        "10h, 2024-03-31T11:00:00Z, false"
    })
    void aJobWaitsForADayOrForATenthOfAShorterRetention(String text, String cutOff, boolean due) {
        assertThat(Retention.parse(text).isDue(at(cutOff), NOW)).isEqualTo(due);
    }

    private static long at(String time) {
        return Micros.of(Instant.parse(time));
    }
}
