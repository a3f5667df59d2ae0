package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.Decoded;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a reject keeps of its record where some fields are private. */
class PrivateRejectsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            format: debezium-json | {'op': 'c', 'after': {'id': 'bad', 'ssn': 'private'}, 'source': {'connector': 'mysql', 'ts_ms': 1, 'table': 'public', 'query': 'INSERT private'}}
            format: debezium-json | {'op': 'c', 'after': {'id': 'bad', 'v': 'public', 'social': 'private'}, 'source': {'ts_ms': 1}, 'message': {'content': 'private'}}
            format: debezium-json | {'op': 'x', 'source': {'db': 'public', 'redo_sql': 'private'}, 'updateDescription': {'updatedFields': 'private'}}
            time: at              | {'id': 'bad', 'v': 'public', 'query': 'INSERT private', 'snn': 'private', 'old': ['private']}
            time: meta.at         | {'id': 1, 'meta': {'at': 'public', 'sql': 'private'}}
            """)
    void aValueThatNoColumnTakesIsWithheld(String settings, String record) {
        Decoded.Reject reject =
                (Decoded.Reject) Decoding.of("columns: {id: INT, v: STRING}, key: [id], exclude: [ssn], " + settings)
                        .entry(record.replace('\'', '"'));

        assertThat(reject.raw() + reject.reason()).contains("public").doesNotContain("private");
    }
}
