package io.annals.connectors.formats;

import io.annals.connectors.formats.record.Converters;
import io.annals.connectors.formats.record.EntryDecoder;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.RecordDecoder;
import io.annals.connectors.formats.record.RowDecoder;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.core.erasure.ErasedValues;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasure;
import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Key;
import io.annals.core.row.PartialRows;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.Privacy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Tests records against the erasures of columns, and against those of keys that were made before a migration or in another table. Each
 * is tested on the fields and in the types that it was made with, whatever columns the table has now. Not safe for two threads at once.
 */
final class ErasedFields implements RecordDecoder.Censor {
    private record Probe(int fieldIndex, Type type, Converters.Converter converter) {}

    /** With no erased columns, or with one of the key's among them, the whole record is left out. */
    private record Rule(ErasedValues values, List<Probe> probes, BitSet erased, boolean ofRecord) {}

    private final List<Rule> rules = new ArrayList<>();
    private final PartialRows partial;
    private final RowBuilder hashed = new RowBuilder();

    /** The decoder must have been made with the options of {@link #withColumns}. */
    ErasedFields(InputOptions options, TableSchema schema, Erasures erasures, EntryDecoder entries) {
        partial = new PartialRows(schema);
        for (ErasedValues values : erasures.ofFields()) {
            List<Probe> probes = new ArrayList<>();
            for (Erasure.Field field : values.details().fields()) {
                Column column = columnOf(field, options, schema);
                checkMaskKey(field, values.details(), options.privacy());
                probes.add(new Probe(
                        entries.fields().fieldIndex(column.fields()),
                        field.hashedType(),
                        entries.converters().of(column, field.hashedType(), options.privacy())));
            }
            BitSet erased = new BitSet();
            for (Erasure.Field field : values.details().columns()) {
                Stream<Integer> readers = options.columns().stream()
                        .filter(column -> field.from().stream().anyMatch(column::reads))
                        .map(column -> schema.indexOf(column.name()));
                Stream.concat(readers, Stream.of(field.indexIn(schema)))
                        .filter(index -> index >= 0)
                        .forEach(erased::set);
            }
            rules.add(new Rule(
                    values,
                    probes,
                    erased,
                    values.details().columns().isEmpty()
                            || Arrays.stream(schema.keyIndexes()).anyMatch(erased::get)));
        }
    }

    /** The options with a column for each tested field that has none, so that formats decode its values. Such a column stores nothing. */
    static InputOptions withColumns(InputOptions options, TableSchema schema, Erasures erasures) {
        List<Column> columns = new ArrayList<>(options.columns());
        erasures.ofFields().stream()
                .flatMap(values -> values.details().fields().stream())
                .map(field -> columnOf(field, options, schema))
                .forEach(wanted -> {
                    if (columns.stream().noneMatch(column -> column.fields().equals(wanted.fields()))) {
                        columns.add(wanted);
                    }
                });
        return options.withColumns(columns);
    }

    @Override
    public List<Decoded> apply(List<Decoded> decoded, @Nullable Object @Nullable [] fields) {
        List<Decoded> kept = decoded;
        for (Rule rule : rules) {
            Key values = fields == null ? null : valuesOf(rule, fields);
            if (values != null && rule.values.contains(values)) {
                // An update of a key is a delete and a change, and the fields are those of the change.
                boolean movesKey = kept.stream()
                        .anyMatch(entry ->
                                entry instanceof ChangeEntry change && change.kind() == ChangeEntry.Kind.CHANGE);
                kept = kept.stream()
                        .map(entry -> movesKey
                                        && entry instanceof ChangeEntry change
                                        && change.kind().isGone()
                                ? entry
                                : erase(rule, entry))
                        .toList();
            } else if (values == null) {
                // A bad record may have the values where they cannot be read, or get them from the changes before it.
                kept = kept.stream()
                        .map(entry -> entry instanceof Decoded.Reject reject ? reject.withheld() : entry)
                        .toList();
            }
        }
        return kept;
    }

    private Decoded erase(Rule rule, Decoded entry) {
        if (rule.ofRecord) {
            return entry instanceof ControlEntry ? entry : new Decoded.Erased(entry.origin());
        } else if (entry instanceof ChangeEntry change
                && !change.kind().isGone()
                && !change.kind().isGap()) {
            return change.withRow(partial.replace(change.row(), rule.erased, RowBuilder::addNull));
        }
        return entry instanceof Decoded.Reject reject ? reject.withheld() : entry;
    }

    /** Null if the record lacks one of the fields, or has a value there that their type does not hold. A null matches no erasure. */
    private @Nullable Key valuesOf(Rule rule, @Nullable Object[] fields) {
        hashed.reset();
        for (Probe probe : rule.probes) {
            Object raw = fields[probe.fieldIndex];
            if (raw == Fields.ABSENT || raw == RowDecoder.UNCHANGED) {
                return null;
            }
            try {
                CellCodec.write(probe.type, probe.converter.convert(raw), hashed);
            } catch (BadRecordException e) {
                return null;
            }
        }
        return Key.of(hashed.build());
    }

    /** The table's own column knows what the field is called today. No real column's name has a dot. */
    private static Column columnOf(Erasure.Field field, InputOptions options, TableSchema schema) {
        int index = field.indexIn(schema);
        List<String> names = options.columns().stream()
                .filter(column -> index >= 0 && schema.indexOf(column.name()) == index)
                .map(Column::fields)
                .findAny()
                .orElse(field.from());
        return new Column(
                "." + names.get(0),
                FlinkSchemaUtil.convert(Types.fromPrimitiveString(field.type())),
                names,
                Column.Use.NULL_IF_MISSING,
                field.maskKey());
    }

    private static void checkMaskKey(Erasure.Field field, Erasure.Details erasure, Privacy privacy) {
        if (field.maskKey() != null
                && (privacy.key().isEmpty() || !privacy.keyId().equals(field.maskKey()))) {
            throw new UserException(
                    "An erasure" + (erasure.inheritedFrom() == null ? "" : " from " + erasure.inheritedFrom())
                            + " is of masked values of " + field.from().get(0)
                            + ", and cannot be tested without the 'mask-key' that it was made with. Put that key in the pipeline file.");
        }
    }
}
