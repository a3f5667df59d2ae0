package io.annals.job.verify;

import io.annals.core.Clock;
import io.annals.core.journal.ControlEntries;
import io.annals.core.row.Key;
import io.annals.job.engine.Failures;
import io.annals.job.operator.ClassUnloading;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.SubtaskInfo;
import io.annals.job.operator.TableKey;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalScan;
import java.util.function.Consumer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.CloseableIterator;
import org.apache.iceberg.DataFile;

/** Recomputes a history from its journal, and names the keys for which the stored rows differ. */
public final class Verify {
    private static final int RETRIES = 40;

    /** Each share decodes all files that may have its keys, so more shares than this would mostly read the same rows. */
    private static final int SHARES_A_FILE = 4;

    private Verify() {}

    /** The environment must be one for batch jobs. */
    @SuppressWarnings("try") // Flink's iterator lets close() throw anything.
    public static void differences(StreamExecutionEnvironment environment, StoreSnapshot first, Consumer<Key> out) {
        // The history is behind the journal for a moment between a running writer's two commits, and for good after a
        // crash there.
        StoreSnapshot tables = first;
        for (int retry = 0; retry < RETRIES && tables.isHistoryBehind(); retry++) {
            Clock.SYSTEM.sleep(100);
            try (StoreSnapshot later = first.store().open()) {
                tables = later; // The first snapshot keeps the catalog open.
            }
        }
        JournalScan journal = tables.scanJournal();
        HistoryScan history = tables.scanHistory();
        ControlEntries control = journal.controlEntries();
        int shares = Math.min(environment.getParallelism(), SHARES_A_FILE * writers(journal));
        DataStream<TableKey> differing = environment
                .fromSequence(0, shares - 1)
                .setParallelism(shares)
                .transform("verify " + tables.name(), KeySerializer.TYPE, new Share(journal, history, control, shares))
                .setParallelism(shares);
        try (CloseableIterator<TableKey> keys = differing.executeAndCollect("annals verify")) {
            keys.forEachRemaining(key -> out.accept(key.key()));
        } catch (Exception e) {
            throw Failures.unchecked(e);
        }
    }

    /** Among about how many subtasks the keys were shared out when the journal's files were written. */
    private static int writers(JournalScan journal) {
        double rows =
                journal.files().stream().mapToDouble(DataFile::recordCount).sum();
        double spanned = journal.files().stream()
                .mapToDouble(
                        file -> (double) file.recordCount() * KeyGroups.of(file).size())
                .sum();
        return (int) Math.max(1, Math.round(KeyGroups.COUNT * rows / spanned));
    }

    /** Compares the keys of some key groups. Its input is the number of that share. */
    private static final class Share extends AbstractStreamOperator<TableKey>
            implements OneInputStreamOperator<Long, TableKey> {
        private final JournalScan journal;
        private final HistoryScan history;
        private final ControlEntries control;
        private final int shares;

        Share(JournalScan journal, HistoryScan history, ControlEntries control, int shares) {
            this.journal = journal;
            this.history = history;
            this.control = control;
            this.shares = shares;
        }

        @Override
        public void processElement(StreamRecord<Long> share) {
            ClassUnloading.arrange(getContainingTask());
            KeyGroups groups = KeyGroups.ofSubtask(share.getValue().intValue(), shares);
            new Comparison(control, key -> output.collect(new StreamRecord<>(TableKey.of(key))))
                    .run(
                            journal.inGroups(groups),
                            history.inGroups(groups),
                            SubtaskInfo.sorterBudget(getContainingTask().getEnvironment()));
        }
    }
}
