package io.annals.core.journal;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Examples;
import io.annals.core.Json;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class ErasuresTest {
    /** The hash is of the salt and 01 81 07 00, which is the key 7. Were that to change, erased keys would come back. */
    private static final String STORED = """
            {"salt": "000102030405060708090a0b0c0d0e0f",
             "hash": "c0bda2df66ec39d0cf5df7e412764feeb06d6cd8b4dfedb99365bac35bc267fe"}""";

    @Test
    void aStoredErasureCoversItsKeyAloneEvenOnceThatIsWidened() {
        Erasures erasures = new Erasures(Examples.table(), List.of(Json.read(STORED, Erasures.Note.class)));

        assertThat(IntStream.range(0, 10).filter(id -> erasures.covers(key(Types.IntegerType.get(), id))))
                .containsExactly(7);
        assertThat(erasures.covers(key(Types.LongType.get(), 7L))).isTrue();
    }

    private static Key key(Type type, Object value) {
        RowBuilder row = new RowBuilder();
        CellCodec.write(type, value, row);
        return Key.of(row.build());
    }
}
