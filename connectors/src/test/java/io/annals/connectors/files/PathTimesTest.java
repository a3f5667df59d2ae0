package io.annals.connectors.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.problem.UsageException;
import java.net.URI;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PathTimesTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            yyyyMMdd-HHmm       | dumps/items-20240131-2359.json  | 2024-01-31T23:59
            yyyy/MM/dd          | 2024/01/31/part-0001.csv        | 2024-01-31T00:00
            MMM-yyyy            | prices FEB-2024.csv             | 2024-02-01T00:00
            yyyyMMdd            | 20240131/items_20240131.csv     | 2024-01-31T00:00
            'to-'yyyyMMdd       | from-20240101-to-20240131.csv   | 2024-01-31T00:00
            yyyyMMdd'T'HHmmX    | 20240131T0100+01.csv            | 2024-01-31T00:00:00Z
            """)
    void aPathGivesItsTime(String pattern, String path, String time) {
        assertThat(new PathTimes(pattern).of(file(path))).hasToString(time);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            yyyyMMdd    | 9920240131.csv          | has no time
            yyyyMMdd    | 20240230.csv            | has no time
            yyyyMMdd    | 20240101-20240131.csv   | has several times
            yyyymmdd    | 20240131.csv            | Letter case matters
            yyyyMMDD    | 20240131.csv            | Letter case matters
            yyyyMMdd-hh | 20240131-11.csv         | Letter case matters
            """)
    void whatCouldGiveAWrongTimeIsRefused(String pattern, String path, String message) {
        assertThatThrownBy(() -> new PathTimes(pattern).of(file(path)))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(message);
    }

    private static SourceFile file(String path) {
        return new SourceFile(
                path, URI.create("file:/unread"), null, 0, FileKind.of("csv").orElseThrow(), Map.of(), null);
    }
}
