package io.annals.connectors.iceberg;

import io.annals.connectors.Measure;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** Commits completed checkpoints, and has the tables maintained between them. */
final class TableCommitter implements Committer<Commit> {
    private final Tables tables;
    private final Commits commits;
    private final Maintenance maintenance;
    private final Counter count;
    private volatile long lastCommitAt = System.currentTimeMillis();
    private volatile long lastCommitMillis;

    TableCommitter(Target target, double heapShare, MetricGroup metrics) {
        tables = target.open();
        commits = new Commits(tables, heapShare);
        maintenance = Maintenance.ofWriter(target, commits);
        MetricGroup group = Measure.group(metrics, target.name());
        count = group.counter(Measure.COMMITS.label());
        group.gauge(Measure.COMMIT_MILLIS.label(), () -> lastCommitMillis);
        group.gauge(Measure.SECONDS_SINCE_COMMIT.label(), () -> (System.currentTimeMillis() - lastCommitAt) / 1000);
        group.gauge(Measure.MAINTENANCE_FAILURES.label(), maintenance::failures);
    }

    @Override
    public void commit(Collection<CommitRequest<Commit>> requests) {
        List<Commit> inOrder = requests.stream()
                .map(CommitRequest::getCommittable)
                .sorted(Comparator.comparingLong(commit -> commit.stamp().number()))
                .toList();
        for (Commit commit : inOrder) {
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
