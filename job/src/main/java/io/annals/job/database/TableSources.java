package io.annals.job.database;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.toSet;

import io.annals.connectors.database.DatabaseTable;
import io.annals.connectors.database.SourceDatabase;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.Spelling;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.pipeline.TablePattern;
import io.annals.job.pipeline.TableSpec;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TableDefinition;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Finds what the database has for each of a pipeline's chosen tables. A pattern stands for all tables there that it matches. */
public final class TableSources {
    /** A history, and what to read for it. The spec has the database's key if the pipeline file and the table have none. */
    public record Source(TableSpec table, SourceDatabase.Selection selection, boolean exists) {}

    private final Pipeline pipeline;
    private final SourceDatabase database;
    private final Consumer<String> notes;

    /** The notes are about what is passed over. */
    public TableSources(Pipeline pipeline, SourceDatabase database, Consumer<String> notes) {
        this.pipeline = pipeline;
        this.database = database;
        this.notes = notes;
    }

    /** Connects to a pipeline's database. */
    public static SourceDatabase connect(Pipeline pipeline) {
        if (pipeline.database() == null) {
            throw new UsageException(
                    pipeline.file().getFileName()
                            + " has no 'database'. Add one, as in 'database: {url: \"jdbc:postgresql://localhost/shop\", user: annals, password: \"${DB_PASSWORD}\"}'.");
        }
        return new SourceDatabase(pipeline.database());
    }

    /** Whether anything says where in the database a group's tables are. */
    public static boolean hasSource(TableSpec table) {
        return table.source().table() != null
                || table.source().query() != null
                || table.options().format().isDebezium();
    }

    /** In the order of their names. */
    public List<Source> all() {
        List<Source> sources = new ArrayList<>();
        for (TableGroup group : pipeline.groups()) {
            TableSpec table = group.table();
            if (!hasSource(table) && pipeline.groups().size() > 1) {
                notes.accept(table.name() + " is passed over, since it has no 'source-table'.");
            } else if (group.pattern() != null && table.source().table() != null) {
                sources.addAll(matching(group, null));
            } else if (group.pattern() != null) {
                group.existing().forEach(each -> sources.add(listed(each)));
            } else {
                sources.add(picked(table).orElseGet(() -> listed(table)));
            }
        }
        sources.sort(Comparator.comparing(source -> source.table.name()));
        return sources;
    }

    /** One of a pattern's tables that has been picked by its name has that pattern's {@code source-table}, with the star. */
    private Optional<Source> picked(TableSpec table) {
        return pipeline.whole().patterns().stream()
                .filter(group -> requireNonNull(group.pattern()).covers(table.name())
                        && group.table().source().table() != null)
                .findFirst()
                .map(group -> matching(group, table.name()).stream()
                        .findFirst()
                        .orElseThrow(() -> noSuchTable(
                                table.name(), requireNonNull(table.source().table()))));
    }

    private Source listed(TableSpec table) {
        if (table.source().query() != null) {
            return source(table, null)
                    .orElseThrow(
                            () -> new UsageException(table.name() + " has a 'source-query', and so needs a 'key'."));
        }
        String name = requireNonNullElseGet(table.source().table(), () -> namedByEvents(table));
        DatabaseTable found = database.find(name).orElseThrow(() -> noSuchTable(table.name(), name));
        return source(table, found)
                .orElseThrow(
                        () -> new UserException(found + " has no primary key. Give " + table.name() + " a 'key'."));
    }

    /** The pattern's tables, or with a name just that one. */
    private List<Source> matching(TableGroup group, @Nullable String wanted) {
        Set<DatabaseTable> listed = pipeline.whole().tables().stream()
                .flatMap(table -> Stream.ofNullable(table.source().table()))
                .flatMap(name -> database.find(name).stream())
                .collect(toSet());
        Map<String, DatabaseTable> taken = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        List<Source> sources = new ArrayList<>();
        for (DatabaseTable found : database.tables()) {
            TableSpec table = found.isView() || listed.contains(found) || isOfLongerPattern(group, found)
                    ? null
                    : historyOf(group, found).orElse(null);
            if (table == null || (wanted != null && !wanted.equals(table.name()))) {
                continue;
            }
            for (String name : List.of(table.name(), table.name() + TableDefinition.JOURNAL_SUFFIX)) {
                String other = requireNonNull(group.pattern())
                        .takenBy(table.name())
                        .orElse(Objects.toString(taken.put(name, found), null));
                if (other != null) {
                    throw new UserException("The history of " + found + " would be " + table.name()
                            + ", which collides with that of " + other
                            + " or with its journal. List one of them under another name, with its 'source-table'.");
                }
            }
            source(table, found)
                    .ifPresentOrElse(
                            sources::add,
                            () -> notes.accept(
                                    "Warning: " + found
                                            + " is passed over, since it has no primary key. Give it one, or list its history with a 'source-table' and a 'key', or add it to 'skip-topics'."));
        }
        if (taken.isEmpty() && wanted == null) {
            throw noSuchTable(
                    group.table().name(), requireNonNull(group.table().source().table()));
        }
        return sources;
    }

    private boolean isOfLongerPattern(TableGroup group, DatabaseTable found) {
        return pipeline.whole().patterns().stream()
                .anyMatch(other -> other.table().source().table() != null
                        && sourcePattern(other).length() > sourcePattern(group).length()
                        && starOf(other, found).isPresent());
    }

    /** The name is the one that the table's topic would give it. Debezium puts an underscore for each character that no topic may have. */
    private Optional<TableSpec> historyOf(TableGroup group, DatabaseTable found) {
        TablePattern pattern = requireNonNull(group.pattern());
        boolean streamed = !group.table().topics().isEmpty();
        return starOf(group, found).flatMap(star -> {
            String topic = pattern.topic().replace("*", star.replaceAll("[^\\w.-]", "_"));
            boolean skipped = pattern.skipped().stream()
                    .anyMatch(other -> !streamed && TablePattern.matches(other, found.toString()));
            return pattern.tableOf(topic)
                    .filter(name -> !skipped)
                    .map(name -> group.table().named(name, streamed ? List.of(topic) : List.of()));
        });
    }

    private Optional<String> starOf(TableGroup group, DatabaseTable found) {
        return TablePattern.starIn(sourcePattern(group), found.toString());
    }

    /** With the default schema in front, if it names none. */
    private String sourcePattern(TableGroup group) {
        String written = requireNonNull(group.table().source().table());
        return written.contains(".") || database.defaultSchema().isEmpty()
                ? written
                : database.defaultSchema() + "." + written;
    }

    /** The table that the history's events have come from or, before any have, the one that its topic is named after. */
    private String namedByEvents(TableSpec table) {
        Set<String> names = new TreeSet<>();
        try (StoreSnapshot found = pipeline.locate(table).find()) {
            if (found != null) {
                found.scanJournal()
                        .controlEntries()
                        .sourceTables()
                        .forEach(source -> names.add(String.join(".", source.qualifiedName())));
            }
        }
        if (names.isEmpty() && table.options().format().isDebezium()) {
            table.topics().forEach(topic -> names.add(topic.replaceFirst(".*\\.(?=[^.]*\\.[^.]*$)", "")));
        }
        if (names.size() != 1) {
            throw new UsageException(table.name()
                    + (names.isEmpty()
                            ? " has no events that name its table in the database"
                            : " is fed by several tables, " + names)
                    + ". Set 'source-table', or 'source-query' to a SELECT of all its rows.");
        }
        return names.iterator().next();
    }

    /** Empty if nothing gives the history a key. */
    private Optional<Source> source(TableSpec given, @Nullable DatabaseTable from) {
        Map<String, Type> stored = new HashMap<>();
        boolean exists;
        try (StoreSnapshot found = pipeline.locate(given).find()) {
            exists = found != null;
            List<NestedField> columns = found == null
                    ? given.definition().columns().fields()
                    : found.tableSchema().columns();
            for (NestedField column : columns) {
                Optional<Column> declared = given.options().columns().stream()
                        .filter(each -> each.name().equals(column.name()))
                        .findAny();
                if (declared.isPresent()) {
                    declared.get()
                            .fields()
                            .forEach(field -> stored.put(
                                    Names.fold(field),
                                    ColumnTypes.stored(declared.get().type())));
                } else if (ColumnSource.of(column).maskKey() == null) {
                    stored.put(Names.fold(ColumnSource.of(column).field()), column.type());
                }
            }
        }
        TableSpec table = given;
        if (!exists && given.definition().key().isEmpty()) {
            List<String> key = from == null ? List.of() : database.primaryKey(from);
            if (key.isEmpty()) {
                return Optional.empty();
            }
            table = given.with(given.definition().withKey(key));
        }
        InputOptions options = table.options();
        SourceDatabase.Selection selection = new SourceDatabase.Selection(
                from,
                table.source().query(),
                options.format().isDebezium(),
                options.debezium(),
                field -> stored.get(Names.fold(field)),
                field -> options.privacy().excludes(field)
                        && options.orderingFields().noneMatch(field::equalsIgnoreCase)
                        && options.columns().stream().noneMatch(column -> column.reads(field)));
        return Optional.of(new Source(table, selection, exists));
    }

    private UserException noSuchTable(String history, String name) {
        List<String> known =
                database.tables().stream().map(DatabaseTable::toString).toList();
        return new UserException(pipeline.database() + " has no table " + name + " for " + history
                + ", or none that this user may see. "
                + (known.isEmpty()
                        ? "It lists no tables at all."
                        : Spelling.hint(name, known.subList(0, Math.min(known.size(), 500))))
                + " Check 'source-table', the database's name in 'url', and the user's grants.");
    }
}
