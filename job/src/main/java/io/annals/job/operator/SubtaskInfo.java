package io.annals.job.operator;

import io.annals.core.bytes.Sorter;
import io.annals.store.data.KeyGroups;
import java.io.File;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.execution.Environment;

/** What Flink has given a subtask. */
public final class SubtaskInfo {
    private SubtaskInfo() {}

    public static KeyGroups keyGroups(TaskInfo task) {
        return KeyGroups.ofSubtask(task.getIndexOfThisSubtask(), task.getNumberOfParallelSubtasks());
    }

    /** For a batch task's sorter: its slot's part of a quarter of the heap. */
    public static Sorter.Budget sorterBudget(Environment task) {
        int slots = task.getTaskManagerInfo().getConfiguration().get(TaskManagerOptions.NUM_TASK_SLOTS);
        return Sorter.Budget.oneOf(slots, folder(task));
    }

    /** A folder for temporary files: one of those that Flink itself spills to. */
    public static File folder(Environment task) {
        File[] folders = task.getIOManager().getSpillingDirectories();
        return folders[task.getTaskInfo().getIndexOfThisSubtask() % folders.length];
    }
}
