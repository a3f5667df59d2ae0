package io.annals.connectors.formats.debezium;

import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.value.BadRecordException;
import java.io.Serializable;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What one record shows of how far a connector has got in its database's log.
 *
 * @param connector its name, in lower case as a {@link SourceTable} has it
 * @param streamed the source's time of a streamed change or a transaction's marker, or {@link Long#MIN_VALUE} for a snapshot read
 * @param commitTimes whether the connector's times are those of commits; null if the record does not tell
 */
public record ConnectorProgress(
        String connector, long streamed, @Nullable Boolean commitTimes) implements Serializable {
    /** A connector writes the markers of its transactions to the topic that has this after its name. */
    public static final String TRANSACTION_TOPIC = ".transaction";

    /** Empty for a record that tells nothing. That includes a heartbeat, whose time is the connector's and runs ahead when it lags. */
    public static Optional<ConnectorProgress> of(MessageParser parser, Message message) {
        try {
            if (!(parser.parse(message).value() instanceof Map<?, ?> payload)) {
                return Optional.empty();
            } else if (DebeziumDecoder.isEvent(payload) && !"m".equals(payload.get("op"))) {
                DebeziumSource source = new DebeziumSource(payload);
                long streamed = "r".equals(payload.get("op")) ? Long.MIN_VALUE : source.time();
                return Optional.of(new ConnectorProgress(
                        source.name().toLowerCase(Locale.ROOT), streamed, source.hasCommitTimes()));
            } else if (message.topic().endsWith(TRANSACTION_TOPIC)
                    && payload.containsKey("status")
                    && payload.get("ts_ms") instanceof Number millis) {
                String name = message.topic().substring(0, message.topic().length() - TRANSACTION_TOPIC.length());
                long streamed = TimeUnit.MILLISECONDS.toMicros(millis.longValue());
                return Optional.of(new ConnectorProgress(name.toLowerCase(Locale.ROOT), streamed, null));
            }
            return Optional.empty();
        } catch (BadRecordException e) {
            return Optional.empty();
        }
    }

    public boolean isStreamed() {
        return streamed != Long.MIN_VALUE;
    }

    /** What this and a later record of the same connector show together. */
    public ConnectorProgress and(ConnectorProgress later) {
        boolean tells = later.commitTimes != null && (later.isStreamed() || commitTimes == null);
        return new ConnectorProgress(
                connector, Math.max(streamed, later.streamed), tells ? later.commitTimes : commitTimes);
    }
}
