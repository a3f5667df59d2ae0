package io.annals.connectors.formats.record;

import io.annals.connectors.TableMetric;
import io.annals.core.replay.Warning;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs each of a task's warnings about a table's input once, and shows them all in a gauge. */
public final class WarningReporter implements Consumer<Warning> {
    private static final Logger LOG = LoggerFactory.getLogger(WarningReporter.class);

    private final String table;
    private final Set<String> lines = new ConcurrentSkipListSet<>();

    public WarningReporter(MetricGroup metrics, String table) {
        this.table = table;
        TableMetric.group(metrics, table).gauge(TableMetric.WARNINGS.label(), () -> String.join("\n", lines));
    }

    @Override
    public void accept(Warning warning) {
        if (lines.size() < Warning.MAX_COUNT && lines.add(warning.line())) {
            LOG.warn("In the input of {}, {}", table, warning.line());
        }
    }
}
