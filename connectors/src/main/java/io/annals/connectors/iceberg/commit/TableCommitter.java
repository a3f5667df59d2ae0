package io.annals.connectors.iceberg.commit;

import io.annals.connectors.TableMetric;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.maintenance.Maintenance;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** Commits completed checkpoints, and has the tables maintained between them. */
final class TableCommitter implements Committer<Committable> {
    private final HistoryTables tables;
    private final TableCommit commits;
    private final Maintenance maintenance;
    private final Counter count;
    private volatile long lastCommitAt = System.currentTimeMillis();
    private volatile long lastCommitMillis;

    TableCommitter(Target target, double heapShare, MetricGroup metrics) {
        tables = target.open();
        commits = new TableCommit(tables, heapShare);
        maintenance = Maintenance.ofWriter(target, commits);
        MetricGroup group = TableMetric.group(metrics, target.name());
        count = group.counter(TableMetric.COMMITS.label());
        group.gauge(TableMetric.COMMIT_MILLIS.label(), () -> lastCommitMillis);
        group.gauge(TableMetric.SECONDS_SINCE_COMMIT.label(), () -> (System.currentTimeMillis() - lastCommitAt) / 1000);
        group.gauge(TableMetric.MAINTENANCE_FAILURES.label(), maintenance::failures);
    }

    @Override
    public void commit(Collection<CommitRequest<Committable>> requests) {
        List<Committable> inOrder = requests.stream()
                .map(CommitRequest::getCommittable)
                .sorted(Comparator.comparingLong(commit -> commit.stamp().number()))
                .toList();
        for (Committable commit : inOrder) {
            long start = System.currentTimeMillis();
            commits.commit(commit);
            lastCommitAt = System.currentTimeMillis();
            lastCommitMillis = lastCommitAt - start;
            count.inc();
            maintenance.nudge();
        }
    }

    @Override
    public void close() {
        maintenance.close();
        tables.close();
    }
}
