package io.annals.job.operator;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.Key;
import io.annals.store.TestTable;
import io.annals.store.data.KeyGroups;
import java.util.Random;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.junit.jupiter.api.Test;

class TableKeyTest {
    /** The store works out key groups without Flink, and a subtask's files must hold just the keys of its state. */
    @Test
    void theStoreAndFlinkPutEachKeyInTheSameGroupAndSubtask() {
        Random random = TestTable.random("key groups");
        for (int round = 0; round < 2000; round++) {
            byte[] bytes = new byte[random.nextInt(20)];
            random.nextBytes(bytes);
            Key key = new Key(bytes);
            int subtasks = 1 + random.nextInt(KeyGroups.COUNT);

            int subtask =
                    KeyGroupRangeAssignment.assignKeyToParallelOperator(TableKey.of(key), KeyGroups.COUNT, subtasks);

            assertThat(KeyGroups.groupOf(key))
                    .isEqualTo(KeyGroupRangeAssignment.assignToKeyGroup(TableKey.of(key), KeyGroups.COUNT));
            assertThat(KeyGroups.ofSubtask(subtask, subtasks).contains(key)).isTrue();
        }
    }
}
