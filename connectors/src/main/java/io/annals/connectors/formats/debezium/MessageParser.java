package io.annals.connectors.formats.debezium;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.debezium.ConnectJson.Part;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.Limits;
import io.annals.connectors.formats.value.RecordMap;
import io.annals.core.row.Names;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Makes records of messages. It takes off what Kafka Connect and Debezium put around values: the schema beside a JSON payload, and the text in which MongoDB's documents come.
 * Not safe for two threads at once.
 */
public final class MessageParser {
    private final Payloads payloads;
    private final boolean readsEvents;
    private final ConnectJson keys;
    private final ConnectJson values;

    /** {@code changes} is false for the rows of an extract or of a history, which are taken as they are. */
    public MessageParser(InputOptions options, Payloads payloads, boolean changes) {
        this(
                payloads,
                new DebeziumValues(options.debezium()),
                changes && options.format().isDebezium(),
                changes && unwraps(options));
    }

    /** For records of which nothing is known yet. */
    public MessageParser(Payloads payloads) {
        this(payloads, new DebeziumValues(DebeziumOptions.DEFAULTS), true, true);
    }

    private MessageParser(Payloads payloads, DebeziumValues debezium, boolean readsEvents, boolean unwraps) {
        this.payloads = payloads;
        this.readsEvents = readsEvents;
        keys = new ConnectJson(debezium, unwraps);
        values = new ConnectJson(debezium, unwraps);
    }

    /** Whether its records are Debezium's events, and not rows. */
    public boolean readsEvents() {
        return readsEvents;
    }

    /** Nothing is parsed until the record is asked for its content. */
    public Parsed parse(Message message) {
        return new Parsed(message);
    }

    /** A message as a record. Not safe for two threads at once. */
    public final class Parsed implements InputRecord {
        public final Message message;
        private @Nullable Part value;
        private @Nullable Part key;
        private @Nullable BadRecordException problem;
        /** The type of the _id of the MongoDB document that the message has, if it has one. */
        private @Nullable String idType;

        private Parsed(Message message) {
            this.message = message;
        }

        @Override
        public long timestamp() {
            return message.timestamp();
        }

        @Override
        public byte[] raw() {
            return message.bytes();
        }

        @Override
        public boolean isTombstone() {
            return message.value() == null;
        }

        @Override
        public @Nullable Object value() {
            return isTombstone() ? null : parsedValue().payload();
        }

        @Override
        public @Nullable Object key() {
            return message.key() == null ? null : parsedKey().payload();
        }

        @Override
        public @Nullable WriterSchema schema() {
            return isTombstone() || isPlainJson() ? null : parsedValue().schema();
        }

        @Override
        public @Nullable Object[] fieldValues(Fields wanted) {
            checkSize();
            if (isPlainJson()) {
                RecordMap record = values.scan(message.bytes());
                return record == null ? wanted.readJson(message.bytes()) : wanted.read(record);
            } else if (payloads.equals(Payloads.JSON) && !isWrapped() && !(value() instanceof Map)) {
                throw Fields.notAnObject();
            }
            return InputRecord.super.fieldValues(wanted);
        }

        public boolean isWrapped() {
            return parsedValue().wrapped();
        }

        boolean isKeyWrapped() {
            return parsedKey().wrapped();
        }

        /** The type of the _id that an event of MongoDB's is about. A delete may have that only in its key. */
        @Nullable
        String idType() {
            parsedValue();
            return idType != null || message.key() == null
                    ? idType
                    : MongoEvents.idTypeOfKey(unwrappedKey().payload());
        }

        /** Whether it has not been parsed so far, and does not start as Connect's wrapper does. */
        private boolean isPlainJson() {
            return value == null
                    && problem == null
                    && !readsEvents
                    && payloads.equals(Payloads.JSON)
                    && !values.startsWrapper(message.bytes());
        }

        private Part unwrappedValue() {
            if (payloads.equals(Payloads.JSON)) {
                return values.parse(message.bytes());
            }
            Payloads.Datum datum = payloads.value(message);
            return values.unwrap(datum.value(), datum.schema());
        }

        private Part unwrappedKey() {
            byte[] bytes = requireNonNull(message.key());
            return payloads.equals(Payloads.JSON) && bytes.length > 0 && bytes[0] == '{'
                    ? keys.parse(bytes)
                    : keys.unwrap(payloads.key(message), null);
        }

        private Part parsedValue() {
            if (value == null && problem == null) {
                try {
                    checkSize();
                    Part part = unwrappedValue();
                    if (readsEvents && MongoEvents.isEvent(part.payload())) {
                        MongoEvents.Parsed mongo =
                                MongoEvents.withDocuments((Map<?, ?>) requireNonNull(part.payload()));
                        idType = mongo.idType();
                        part = new Part(mongo.event(), part.wrapped(), null);
                    }
                    value = part;
                } catch (BadRecordException e) {
                    problem = e;
                }
            }
            if (problem != null) {
                throw problem;
            }
            return requireNonNull(value);
        }

        private Part parsedKey() {
            if (key == null) {
                checkSize();
                Part part = unwrappedKey();
                key = readsEvents && MongoEvents.isEvent(value())
                        ? new Part(MongoEvents.key(part.payload()), part.wrapped(), null)
                        : part;
            }
            return key;
        }

        private void checkSize() {
            if (message.bytes().length > Limits.MAX_RECORD_BYTES) {
                throw Limits.tooLarge();
            }
        }
    }

    /** Whether Connect's wrapper is taken off. A table of plain JSON may take it as its record, with columns such as {@code from: payload.id}. */
    private static boolean unwraps(InputOptions options) {
        if (options.format() != RecordFormat.JSON) {
            return options.format().isDebezium();
        }
        List<String> fields = options.inputs()
                .filter(Column::isDeclared)
                .flatMap(column -> column.fields().stream())
                .map(Names::fold)
                .toList();
        boolean onlyWrapper = fields.stream().allMatch(field -> field.matches("payload|schema(\\..*)?"));
        return fields.stream().noneMatch(field -> field.startsWith("payload."))
                && (options.addsColumns() || !onlyWrapper);
    }
}
