package io.annals.connectors.formats;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.connectors.formats.debezium.ConnectPayloads;
import io.annals.connectors.formats.debezium.DebeziumDecoder;
import io.annals.connectors.formats.evolve.KeyChangedException;
import io.annals.connectors.formats.evolve.NewFields;
import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.evolve.RecordShapes;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.replay.Warning;
import io.annals.core.row.TableSchema;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Decodes a table's records in its format, each by its own shape where the table adds columns. Not safe for two threads at once. */
public final class TableDecoder {
    private static final int MAX_SHAPES = 200;

    private final InputOptions options;
    private final TableSchema tableSchema;
    private final Consumer<Warning> warnings;
    private final RecordShapes shapes;
    private final ConnectPayloads payloads;
    private final NewFields stored;
    private final List<Column> key;

    /** For records with no schema, and for all where the columns are declared. */
    private final MessageDecoder plain;

    /** Empty where the table lacks a column for the shape. */
    private final IdentityHashMap<RecordShape, Optional<MessageDecoder>> byShape = new IdentityHashMap<>();

    private List<String> checkedKey = List.of();

    public TableDecoder(InputOptions options, TableSchema tableSchema, Payloads payloads, Consumer<Warning> warnings) {
        this.options = options;
        this.tableSchema = tableSchema;
        this.warnings = warnings;
        this.shapes = new RecordShapes(options, payloads);
        this.payloads = shapes.payloads();
        this.stored = new NewFields(options, tableSchema);
        InputOptions bound = RecordShape.NONE.bind(options, tableSchema);
        this.plain = create(bound);
        this.key = tableSchema.keyColumns().stream()
                .map(column -> Column.find(bound.columns(), column.name()).orElseThrow())
                .toList();
    }

    /** The record's shape, if the table needs further or wider columns for it, or must first weigh what it shows of private fields. */
    public Optional<RecordShape> unheld(MessageDecoder.Message message) {
        return shapeIf(
                message, shape -> stored.isNews(shape) || stored.doubt(shape).isPresent());
    }

    /** Adds what a record needs. One that needs nothing by itself may undo what the one before showed of a private field. */
    public void gather(MessageDecoder.Message message, NewFields wanted) {
        shapeIf(message, shape -> true).ifPresent(wanted::add);
    }

    /** The shape with its time, if it needs columns, or if some fields are private and it passes the test. */
    private Optional<RecordShape> shapeIf(MessageDecoder.Message message, Predicate<RecordShape> matters) {
        try {
            if (!options.addsColumns()) {
                return Optional.empty();
            }
            RecordShape shape = shapes.of(message);
            boolean held = decoderOf(shape).isPresent();
            return held && options.privacy().isEmpty()
                    ? Optional.empty()
                    : Optional.of(shape.at(message.heard())).filter(dated -> !held || matters.test(dated));
        } catch (BadRecordException | KeyChangedException e) {
            return Optional.empty();
        }
    }

    /** Emits at least one entry. A record that the table has no room for, or whose key is another, is a reject. */
    public void decode(MessageDecoder.Message message, Origin origin, Consumer<Decoded> out) {
        try {
            decodeUnlessKeyChanged(message, origin, out);
        } catch (KeyChangedException e) {
            out.accept(plain.reject(null, message, origin, new BadRecordException(requireNonNull(e.getMessage()))));
        }
    }

    /** As above, but throws {@link KeyChangedException} before it has emitted anything. Both throw a {@link UserException} for a record that may leak a private field. */
    public void decodeUnlessKeyChanged(MessageDecoder.Message message, Origin origin, Consumer<Decoded> out) {
        MessageDecoder decoder;
        try {
            if (options.keyFromKafka() && origin.isKafka()) {
                checkKey(message);
            }
            decoder = options.addsColumns() ? decoderOf(message, origin) : plain;
        } catch (BadRecordException e) {
            out.accept(plain.reject(null, message, origin, e));
            return;
        }
        decoder.decode(message, origin, out);
    }

    /** Debezium sends no key once a table has lost its primary key. Any other producer may simply not set one. */
    private void checkKey(MessageDecoder.Message message) {
        if (shapes.row(message) == null) {
            return;
        }
        List<String> given = shapes.keyFields(message);
        if (given.isEmpty() ? !options.format().isDebezium() : given.equals(checkedKey)) {
            return;
        } else if (given.size() != key.size()
                || !key.stream().allMatch(column -> given.stream().anyMatch(column::reads))) {
            throw new KeyChangedException("the record's key has "
                    + (given.isEmpty() ? "no fields" : "the fields " + given) + ", but the table's is "
                    + key.stream().map(Column::name).toList());
        }
        checkedKey = given;
    }

    /** A load's doubts have been settled before it begins, by all of its files. */
    private MessageDecoder decoderOf(MessageDecoder.Message message, Origin origin) {
        RecordShape shape = shapes.of(message);
        if (origin.isKafka() && !options.privacy().isEmpty()) {
            stored.doubt(shape.at(message.heard())).ifPresent(reason -> {
                throw new UserException(origin.place() + ": " + reason);
            });
        }
        return decoderOf(shape).orElseThrow(NewFields::tooMany);
    }

    private Optional<MessageDecoder> decoderOf(RecordShape shape) {
        if (byShape.size() >= MAX_SHAPES) {
            byShape.clear();
        }
        return byShape.computeIfAbsent(shape, any -> {
            InputOptions bound = shape.typed() ? shape.bind(options, tableSchema) : null;
            return stored.holds(shape) ? Optional.of(bound == null ? plain : create(bound)) : Optional.empty();
        });
    }

    private MessageDecoder create(InputOptions bound) {
        EntryDecoder entries = new EntryDecoder(bound, tableSchema, null, warnings);
        return options.format().isDebezium()
                ? new DebeziumDecoder(bound, tableSchema, entries, payloads)
                : new PlainDecoder(bound, tableSchema, entries, payloads);
    }
}
