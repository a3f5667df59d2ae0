package io.annals.connectors;

import io.annals.core.problem.Warning;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Consumer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs each of a task's warnings about a table's input once, shows them all in a gauge, and counts those of drift. */
public final class WarningReporter implements Consumer<Warning> {
    private static final Logger LOG = LoggerFactory.getLogger(WarningReporter.class);

    private final String table;
    private final Counter drift;
    private final Set<Warning> seen = new HashSet<>();
    private final Set<String> lines = new ConcurrentSkipListSet<>();

    public WarningReporter(MetricGroup metrics, String table) {
        this.table = table;
        drift = TableMetric.DRIFT.counter(metrics, table);
        TableMetric.group(metrics, table).gauge(TableMetric.WARNINGS.label(), () -> String.join("\n", lines));
    }

    @Override
    public void accept(Warning warning) {
        drift.inc(warning.isDrift() ? 1 : 0);
        if (seen.size() < Warning.MAX_COUNT && seen.add(warning)) {
            lines.add(warning.line());
            LOG.warn("In the input of {}, {}", table, warning.line());
        }
    }
}
