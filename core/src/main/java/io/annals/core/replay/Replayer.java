package io.annals.core.replay;

import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.FileId;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.row.Key;
import java.util.List;
import java.util.Set;

/**
 * The one way to replay a journal, for commands, questions and a job's start alike: add its entries and perhaps the
 * history's rows, in any order, and learn how the history differs from what they add up to.
 */
public final class Replayer implements AutoCloseable {
    private final ControlEntries control;
    private final List<Load> fresh;
    private final Set<FileId> readAgain;
    private final Sorter<ReplayInput> inputs;

    /** The fresh loads are those being worked out, in the order of their numbers. The control entries include them. */
    public Replayer(ControlEntries control, List<Load> fresh, Sorter.Budget budget) {
        this.control = control;
        this.fresh = fresh;
        this.readAgain = Rereading.successors(control, fresh).keySet();
        this.inputs = new Sorter<>(ReplayInput.ENCODING, budget);
    }

    public void add(Key key, JournalEntry entry) {
        if (entry instanceof ChangeEntry change) {
            add(new ReplayInput.Entry(key, change));
        }
    }

    public void add(ReplayInput input) {
        // A line that is read again may have another time, and its earlier entry must be known by then.
        boolean first = !readAgain.isEmpty()
                && input instanceof ReplayInput.Entry entry
                && readAgain.contains(entry.entry().origin().file());
        inputs.add(input.key().then(first ? Long.MIN_VALUE : input.order()), input);
    }

    public ReplayCounts replay(ReplayOutput output) {
        return replay(output, () -> {});
    }

    public ReplayCounts replay(ReplayOutput output, Runnable countInput) {
        Replay replay = new Replay(control, fresh, output);
        inputs.drain(input -> {
            replay.accept(input);
            countInput.run();
        });
        return replay.finish();
    }

    @Override
    public void close() {
        inputs.close();
    }
}
