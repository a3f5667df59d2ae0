package io.annals.connectors.formats.evolve;

import static java.util.stream.Collectors.joining;

import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.Words;
import io.annals.core.problem.UserException;
import io.annals.core.problem.Warning;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import io.annals.core.row.PrivateFields;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.ColumnPlan;
import io.annals.core.schema.SourceField;
import io.annals.core.schema.TypeChangedException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.StructType;

/**
 * Gathers the fields for which a table needs further or wider columns, record by record, up to the limit. It gathers
 * nothing past a record whose new fields may be private ones under other names.
 */
public final class NewFields {
    private final InputOptions options;
    private final StructType stored;
    private final ColumnPlan plan;
    private final PrivacyWatch privacy;
    private final List<SourceField> fields = new ArrayList<>();

    private final List<Warning> defaults = new ArrayList<>();

    /** The fields that have columns, folded. */
    private final Set<String> known = new HashSet<>();

    /** Whether there are rows from before the next shape. */
    private boolean hasRows;

    /** A shape that is in doubt, and those after it, each with its place. A later one may yet remove the doubt. */
    private final Map<RecordShape, String> waiting = new LinkedHashMap<>();

    public NewFields(InputOptions options, TableSchema tableSchema) {
        this(options, tableSchema.struct(), tableSchema.keyNames(), tableSchema.privateFields());
    }

    /** A table that does not exist yet has its declared columns, and {@link PrivateFields#NONE}. */
    public NewFields(InputOptions options, StructType stored, List<String> key, PrivateFields sightings) {
        this.options = options;
        this.stored = stored;
        this.plan = new ColumnPlan(
                stored, options.columns().stream().map(Column::name).toList(), key);
        this.privacy = new PrivacyWatch(options.privacy(), sightings);
        stored.fields()
                .forEach(column -> known.add(Names.fold(ColumnSource.of(column).field())));
        stored.fields().stream()
                .map(ColumnSource::of)
                .filter(source -> source.maskKey() != null)
                .forEach(source -> privacy.noteMasked(source.field()));
    }

    /** Says that the table has rows already, which are null in each column that is added. */
    public void noteRows() {
        hasRows = true;
    }

    /** One for each new field that has a default. Its source has given that to the rows which were there, and has sent no event for them. */
    public List<Warning> warnings() {
        return defaults;
    }

    /** Why the table does not hold a shape, though it has been given all the columns that it can have for it. */
    public RuntimeException refusal(RecordShape shape) {
        List<SourceField> conflicts = conflicts(shape);
        if (!conflicts.isEmpty()) {
            return new TypeChangedException(
                    conflicts.stream()
                            .map(field -> "the field " + field.source().field() + " is now " + describe(field.type())
                                    + ", but is stored as "
                                    + describe(
                                            plan.conflict(field).orElseThrow().type()))
                            .collect(joining("; ", "", ".")),
                    conflicts);
        }
        return new BadRecordException(
                "the record's new fields would give the table more than " + Words.number(ColumnPlan.MAX_COLUMNS)
                        + " columns. If their names are data, put them inside one field; or declare the wanted columns, with 'new-columns: warn'.");
    }

    /** Whether the table, with what has been gathered, holds a shape. */
    public boolean holds(RecordShape shape) {
        return needed(shape).stream().allMatch(plan::holds);
    }

    /** The fields of a shape whose columns can take their types neither as they are nor by widening. */
    public List<SourceField> conflicts(RecordShape shape) {
        return needed(shape).stream()
                .filter(field -> plan.conflict(field).isPresent())
                .toList();
    }

    private List<SourceField> needed(RecordShape shape) {
        return shape.settled(stored).needed(options.privacy());
    }

    private static String describe(Type type) {
        return ColumnTypes.describe(FlinkSchemaUtil.convert(type));
    }

    /** Whether a shape, which must have its time, shows that a private field has come or gone. */
    public boolean isNews(RecordShape shape) {
        return privacy.isNews(shape);
    }

    /** Why a shape's records must not be stored until the user has decided, if there is a reason. */
    public Optional<String> doubt(RecordShape shape) {
        return privacy.doubt(shape, () -> newPaths(shape));
    }

    public void add(RecordShape shape) {
        add(shape, "");
    }

    /** The shape must have its time. The place is for {@link #checkPrivate}. */
    public void add(RecordShape shape, String place) {
        privacy.noteNames(shape);
        waiting.putIfAbsent(shape, place);
        for (Iterator<RecordShape> shapes = waiting.keySet().iterator(); shapes.hasNext(); shapes.remove()) {
            RecordShape next = shapes.next();
            if (doubt(next).isPresent()) {
                return;
            }
            privacy.accept(next);
            addColumns(next);
        }
    }

    /** Why the first of the shapes that are still in doubt must not be stored, if any is. */
    public Optional<String> firstDoubt() {
        return waiting.keySet().stream().findFirst().flatMap(this::doubt);
    }

    /** Refuses a load if any of the shapes is still in doubt. */
    public void checkPrivate() {
        for (Map.Entry<RecordShape, String> shape : waiting.entrySet()) {
            doubt(shape.getKey()).ifPresent(reason -> {
                throw new UserException(shape.getValue() + ": " + reason + " Nothing was loaded.");
            });
        }
    }

    /** The names in {@code exclude} and {@code mask} that no field has ever had. */
    public List<String> unmatchedPrivateNames() {
        return privacy.unmatched();
    }

    /** Whether the table gets columns, or must remember that a private field has come or gone. */
    public boolean altersTable() {
        return !fields.isEmpty() || privacy.hasNews();
    }

    /** The shape's paths that no column holds. A field of the type NULL counts too, since its values may come after the private field's absence has been accepted. */
    private List<String> newPaths(RecordShape shape) {
        List<String> paths = new ArrayList<>();
        shape.settled(stored)
                .types()
                .forEach((path, type) -> paths.addAll(plan.newPaths(
                        path, type.is(LogicalTypeRoot.NULL) ? Types.StringType.get() : ColumnTypes.stored(type))));
        paths.removeIf(options.privacy()::isPrivate);
        return paths;
    }

    /** Adds nothing of a shape that would pass the limit, and no field that is in conflict. */
    private void addColumns(RecordShape shape) {
        List<SourceField> lacking = needed(shape).stream()
                .filter(field -> !plan.holds(field) && plan.conflict(field).isEmpty())
                .toList();
        if (plan.add(lacking)) {
            fields.addAll(lacking);
            for (SourceField field : lacking) {
                String name = field.source().field();
                if (known.add(Names.fold(name)) && hasRows && shape.defaulted().contains(name)) {
                    defaults.add(Warning.newDefault(name));
                }
            }
        }
        hasRows |= shape.typed();
    }

    /** The fields that get new or wider columns. */
    public List<String> columns() {
        return fields.stream().map(field -> field.source().field()).distinct().toList();
    }

    /** The columns to add, and then the sightings of private fields. */
    public List<SourceField> fields() {
        return Stream.concat(fields.stream(), privacy.noted().stream()).toList();
    }
}
