package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.WireType;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.bytes.Wire;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.Key;
import io.annals.core.timeline.Change;
import io.annals.job.stream.KeyedChange;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.File;
import java.io.IOException;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.execution.Environment;
import org.jspecify.annotations.Nullable;

/** Something known about one key. A replay takes a key's items by their {@link #order}. */
public sealed interface ReplayInput {
    WireType<ReplayInput> TYPE = new WireType<>(ReplayInput.class, ReplayInput::write, ReplayInput::read);

    Key key();

    /** First the extracts, then snapshot reads, since either may bear on any later item; then by time. */
    long order();

    default byte[] sortKey() {
        return key().then(order());
    }

    /** A sorter for a task, which spills where Flink does. The slots of its TaskManager share a quarter of the heap. */
    static Sorter<ReplayInput> sorter(Environment task) {
        int slots = task.getTaskManagerInfo().getConfiguration().get(TaskManagerOptions.NUM_TASK_SLOTS);
        File[] folders = task.getIOManager().getSpillingDirectories();
        return new Sorter<>(
                ReplayInput::write,
                ReplayInput::read,
                Runtime.getRuntime().maxMemory() / 4 / slots,
                folders[task.getTaskInfo().getIndexOfThisSubtask() % folders.length]);
    }

    /** A change. It is fresh if the load that is being worked out brings it. */
    record Changed(KeyedChange change, boolean fresh) implements ReplayInput {
        @Override
        public Key key() {
            return change.key();
        }

        @Override
        public long order() {
            return change.change().kind() == Change.Kind.READ ? Long.MIN_VALUE + 2 : change.time();
        }
    }

    /** An extract's row or absence; or a fresh version, for the check that it overlaps no other. */
    record Listed(Key key, JournalEntry entry) implements ReplayInput {
        @Override
        public long order() {
            return entry.kind().isExtracted() ? Long.MIN_VALUE + 1 : entry.time();
        }
    }

    /** A row that the history has. */
    record Present(HistoryScan.Stored stored) implements ReplayInput {
        @Override
        public Key key() {
            return stored.row().key();
        }

        @Override
        public long order() {
            return Math.max(Long.MIN_VALUE + 3, stored.row().start());
        }
    }

    /** What an entry of the journal means for a replay, or null if nothing. */
    static @Nullable ReplayInput of(JournalEntry entry, ControlEntries control) {
        if (entry.kind().isExtracted()) {
            return new Listed(control.tableSchema().keyOf(requireNonNull(entry.row())), entry);
        }
        KeyedChange change = entry.kind().isChange() ? KeyedChange.of(entry, control.tableSchema()) : null;
        return change != null && control.counts(entry, change.key()) ? new Changed(change, false) : null;
    }

    static void write(ReplayInput item, DataOutput out) throws IOException {
        if (item instanceof Changed changed) {
            out.writeByte(changed.fresh ? 1 : 0);
            changed.change.write(out);
        } else if (item instanceof Listed listed) {
            out.writeByte(2);
            Wire.writeBytes(out, listed.key.bytes());
            Wire.writeEntry(listed.entry, out);
        } else if (item instanceof Present present) {
            out.writeByte(3);
            Wire.writeRow(present.stored.row(), out);
            out.writeBoolean(present.stored.consistent());
            out.writeInt(present.stored.file());
            out.writeInt(present.stored.position());
        }
    }

    static ReplayInput read(DataInput in) throws IOException {
        int kind = in.readByte();
        return switch (kind) {
            case 2 -> new Listed(new Key(Wire.readBytes(in)), Wire.readEntry(in));
            case 3 ->
                new Present(new HistoryScan.Stored(Wire.readRow(in), in.readBoolean(), in.readInt(), in.readInt()));
            default -> new Changed(KeyedChange.read(in), kind == 1);
        };
    }
}
