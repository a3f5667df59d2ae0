package io.annals.job.embedded;

import io.annals.connectors.TableMetric;
import io.annals.core.Words;
import io.annals.core.problem.Warning;
import io.annals.job.engine.ProgressListener;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.JobID;

/** What an embedded streaming job has done so far, in words. It can be asked after the job has ended. */
public final class Totals implements AutoCloseable {
    private final JobID job;
    private final Set<String> shown = new HashSet<>();

    public Totals(JobID job) {
        this.job = job;
    }

    public String counts() {
        return Words.count(of(TableMetric.CHANGES), "change") + ", " + Words.number(of(TableMetric.OPENED))
                + " opened, " + Words.number(of(TableMetric.CLOSED)) + " closed, "
                + Words.count(of(TableMetric.DUPLICATES), "duplicate") + ", " + Words.number(of(TableMetric.LATE))
                + " late, " + Words.count(of(TableMetric.REJECTS), "reject") + ifAny(TableMetric.RESTATED, "restated")
                + ifAny(TableMetric.REMOVED, "removed") + ifAny(TableMetric.ERASED, "of erased keys")
                + ifAny(TableMetric.EXPIRED, "expired");
    }

    /** Gives each table's counts. */
    void report(ProgressListener listener) {
        for (TableMetric count : List.of(
                TableMetric.CHANGES,
                TableMetric.OPENED,
                TableMetric.CLOSED,
                TableMetric.DUPLICATES,
                TableMetric.LATE,
                TableMetric.REJECTS,
                TableMetric.RESTATED,
                TableMetric.REMOVED,
                TableMetric.ERASED,
                TableMetric.EXPIRED,
                TableMetric.MISSES)) {
            String name = count.name().toLowerCase(Locale.ROOT);
            LiveMetrics.byTable(job, count.label()).forEach((table, values) -> {
                long sum = LiveMetrics.numbers(values).sum();
                listener.report(table, Map.of(name, sum));
            });
        }
    }

    private String ifAny(TableMetric measure, String what) {
        long count = of(measure);
        return count == 0 ? "" : ", " + Words.number(count) + " " + what;
    }

    /** The warnings that have come up since the last call. */
    public List<String> warnings() {
        List<String> messages = new ArrayList<>();
        LiveMetrics.byTable(job, TableMetric.WARNINGS.label()).forEach((table, gauges) -> {
            Stream<String> fresh = lines(gauges).filter(line -> shown.add(table + " " + line));
            messages.addAll(Warning.messages(table, fresh.map(Warning::parse).toList()));
        });
        return messages;
    }

    /** The steps that the tables' committers have taken since the last call. */
    public List<String> steps() {
        return lines(LiveMetrics.values(job, TableMetric.STATUS.label()))
                .filter(shown::add)
                .map(line -> StringUtils.substringAfter(line, " "))
                .toList();
    }

    private static Stream<String> lines(List<Object> gauges) {
        return gauges.stream().flatMap(text -> text.toString().lines());
    }

    long of(TableMetric measure) {
        return LiveMetrics.sum(job, measure.label());
    }

    @Override
    public void close() {
        LiveMetrics.forget(job);
    }
}
