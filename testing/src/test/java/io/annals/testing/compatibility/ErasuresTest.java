package io.annals.testing.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.Erasures;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import io.annals.testing.rig.Specs;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ErasuresTest {
    /** The hash is of the salt and 01 81 07 00, which is the key 7. Were that to change, erased keys would come back. */
    private static final String STORED = """
            {"salt": "000102030405060708090a0b0c0d0e0f",
             "hash": "c0bda2df66ec39d0cf5df7e412764feeb06d6cd8b4dfedb99365bac35bc267fe"}""";

    @ParameterizedTest
    @ValueSource(strings = {"INT", "BIGINT"})
    void aStoredErasureCoversItsKeyAloneEvenOnceThatIsWidened(String type) {
        TableSpec table = Specs.table("columns: {id: " + type + "}, key: [id]");
        TableSchema tableSchema = table.definition().initialSchema();

        Erasures erasures = Erasures.of(
                tableSchema,
                List.of(JournalEntry.trace(JournalEntry.Kind.ERASURE, new Origin(1, 0, "erase", 0, 0, 0))
                        .withNote(STORED)));

        assertThat(IntStream.range(0, 10)
                        .filter(id -> erasures.covers(new KeyFilter(table, tableSchema, List.of("id=" + id)).whole())))
                .containsExactly(7);
    }
}
