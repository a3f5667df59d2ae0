package io.annals.job.database;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.database.CaptureAdvice;
import io.annals.connectors.database.SourceDatabase;
import io.annals.connectors.formats.debezium.ConnectorProgress;
import io.annals.connectors.kafka.Broker;
import io.annals.core.problem.UserException;
import io.annals.job.engine.ProgressListener;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.commons.lang3.StringUtils;

/** Says what stands in the way of reading a pipeline's tables from its database, and of capturing their changes. It reads no row. */
public record DatabaseCheck(Pipeline pipeline, BiConsumer<String, String> out, ProgressListener listener) {
    public void run() {
        try (SourceDatabase database = TableSources.connect(pipeline)) {
            Pipeline sourced = pipeline.withTables(
                    pipeline.tables().stream().filter(TableSpec::hasSourceTable).toList());
            TableSources found = new TableSources(sourced, database, listener::say);
            List<TableSources.Source> sources = found.readable();
            for (TableSources.Source source : sources) {

                out.accept(
                        source.table().name(),
                        "ok. The database lets it read " + source.selection().name() + ".");
            }
            List<TableSources.Source> streamed = sources.stream()
                    .filter(source -> !source.table().topics().isEmpty()
                            && source.selection().table() != null)
                    .toList();
            if (!streamed.isEmpty()) {
                boolean hasMarkers =
                        hasTransactionTopic(streamed.get(0).table().topics().get(0));
                for (CaptureAdvice advice : database.advice(streamed.stream()
                        .map(source -> requireNonNull(source.selection().table()))
                        .toList())) {
                    if (advice.mend() == CaptureAdvice.Mend.DATABASE) {
                        listener.say("Warning: " + advice.text());
                    } else if (advice.mend() == CaptureAdvice.Mend.CONNECTOR || !hasMarkers) {
                        listener.say("Check the connector: " + advice.text());
                    }
                }
            }
            if (!found.failures().isEmpty()) {
                throw new UserException(String.join("\n", found.failures()));
            }
        }
    }

    /** Whether a topic's connector has written any transaction's marker. If Kafka does not answer, the check of the topics says so. */
    private boolean hasTransactionTopic(String topic) {
        try (Broker broker = new Broker(pipeline.kafka())) {
            return broker.topicNames().stream()
                    .anyMatch(other -> other.endsWith(ConnectorProgress.TRANSACTION_TOPIC)
                            && topic.startsWith(StringUtils.substringBeforeLast(other, ".") + "."));
        } catch (UserException e) {
            return false;
        }
    }
}
