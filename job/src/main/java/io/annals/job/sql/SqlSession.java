package io.annals.job.sql;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.expression.Expressions;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.FlinkValues;
import io.annals.core.problem.UsageException;
import io.annals.job.embedded.Totals;
import io.annals.job.engine.Engine;
import io.annals.job.engine.Failures;
import io.annals.job.engine.ProgressListener;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.ResultWriter;
import io.annals.job.sink.HistorySinkFactory;
import io.annals.store.StoreSnapshot;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.operations.DescribeTableOperation;
import org.apache.flink.table.operations.ExplainOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.operations.ShowOperation;
import org.apache.flink.table.operations.SinkModifyOperation;
import org.apache.flink.table.operations.StatementSetOperation;
import org.apache.flink.table.operations.UseOperation;
import org.apache.flink.table.operations.command.SetOperation;
import org.apache.flink.table.operations.ddl.CreateCatalogFunctionOperation;
import org.apache.flink.table.operations.ddl.CreateTableOperation;
import org.apache.flink.table.operations.ddl.CreateTempSystemFunctionOperation;
import org.apache.flink.table.operations.ddl.CreateViewOperation;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Runs statements with a pipeline's catalog at hand. They may read all of it, and write only to temporary tables, since
 * Iceberg's own sink would go round the journal. Each runs as a batch job, but for an insert into Annals' sink.
 */
public final class SqlSession {
    private static final String CATALOG = "annals";
    private static final String INSERTED = "Inserted, with everything committed";

    private final Engine engine;
    private final Pipeline pipeline;
    private final ProgressListener listener;
    private final Map<String, String> settings = new HashMap<>();
    private final List<Operation> definitions = new ArrayList<>();
    private final TableEnvironmentInternal batch;

    /** Tells what a statement is. In batch mode, Flink cannot even parse one that reads an unbounded source. */
    private final TableEnvironmentInternal parsing;

    public SqlSession(Engine engine, Pipeline pipeline, Path folder, ProgressListener listener) {
        pipeline.catalog()
                .warehouse()
                .ifPresent(warehouse -> pipeline.tables().forEach(table -> warehouse.checkHolds(table.definition())));
        settings.put(HistorySinkFactory.FOLDER.key(), folder.toString());
        this.engine = engine;
        this.pipeline = pipeline;
        this.listener = listener;
        batch = environment(FlinkSettings.batch(engine.configuration(), pipeline));
        parsing = environment(FlinkSettings.batch(engine.configuration(), pipeline)
                .set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.STREAMING));
    }

    /**
     * Runs a script up to its first mistake.
     *
     * @param source what messages call the script
     * @param results is handed each result, to be written to an answer
     */
    public void run(String source, String script, Consumer<Consumer<ResultWriter>> results) {
        List<Script.Statement> statements = Script.split(script);
        if (statements.isEmpty()) {
            throw new UsageException(source + " has no statement.");
        }
        warnOfTimes(script);
        try {
            for (Script.Statement statement : statements) {
                String place = source + ":" + statement.line() + ": ";
                try {
                    execute(statement.text(), place, results);
                } catch (SqlParserException | ValidationException | TableException e) {
                    ZoneId zone = batch.getConfig().getLocalTimeZone();
                    throw requireNonNullElse(Failures.explain(e), Mistakes.explain(e, place, statement.line(), zone));
                } catch (RuntimeException e) {
                    throw Mistakes.explainFailure(e, place);
                }
            }
        } finally {
            close(batch);
            close(parsing);
        }
    }

    private void warnOfTimes(String script) {
        for (TableSpec table : pipeline.tables()) {
            if (!script.contains(StringUtils.substringAfterLast(table.name(), '.'))) {
                continue;
            }
            List<Column> columns = table.options().columns();
            Consumer<String> warn = name -> listener.say("Warning: Flink SQL sees only the milliseconds of "
                    + table.name() + "." + name + ". 'annals show' and 'annals export' have all of it.");
            try (StoreSnapshot found =
                    table.options().addsColumns() ? pipeline.locate(table).find() : null) {
                if (found != null) {
                    found.tableSchema().columns().stream()
                            .filter(column -> column.type().equals(Types.TimeType.get()))
                            .map(NestedField::name)
                            .filter(name -> Column.find(columns, name).isEmpty())
                            .forEach(warn);
                }
            }
            Predicate<LogicalType> isFine = type -> type instanceof TimeType time && time.getPrecision() > 3;
            columns.stream()
                    .filter(column -> LogicalTypeChecks.hasNested(column.type(), isFine))
                    .forEach(column -> warn.accept(column.name()));
        }
    }

    private void execute(String text, String place, Consumer<Consumer<ResultWriter>> results) {
        Operation operation = parsing.getParser().parse(text).get(0);
        List<? extends Operation> inserts =
                operation instanceof StatementSetOperation set ? set.getOperations() : List.of(operation);
        if (operation instanceof SetOperation set && set.getKey().isPresent()) {
            settings.put(set.getKey().get(), set.getValue().orElseThrow());
            settings.forEach(batch.getConfig()::set);
            settings.forEach(parsing.getConfig()::set);
        } else if (operation instanceof ExplainOperation) {
            String plan = String.valueOf(batch.executeSql(text).collect().next().getField(0));
            results.accept(answer -> answer.text("result", plan));
        } else if (asks(operation)) {
            TableResult result = batch.executeSql(text);
            results.accept(answer -> copy(result, answer));
        } else if (defines(operation)) {
            batch.executeInternal(operation);
            parsing.executeInternal(operation);
            definitions.add(operation);
        } else if (!inserts.stream()
                .allMatch(each -> each instanceof SinkModifyOperation insert
                        && insert.getContextResolvedTable().isTemporary())) {
            throw new UsageException(
                    place + "'annals sql' leaves the catalog and its tables as they are. It runs queries, SET,"
                            + " CREATE TEMPORARY TABLE, VIEW or FUNCTION, and INSERT into temporary tables other than Iceberg's. To add to a history,"
                            + " insert into a temporary table with 'connector' = 'annals'.");
        } else if (inserts.stream()
                .anyMatch(insert ->
                        HistorySinkFactory.isUsedBy(((SinkModifyOperation) insert).getContextResolvedTable()))) {
            stream(text);
        } else if (await(batch.executeSql(text))) {
            listener.say(INSERTED + ".");
        }
    }

    private static boolean asks(Operation operation) {
        return operation instanceof QueryOperation
                || operation instanceof ShowOperation
                || operation instanceof DescribeTableOperation;
    }

    private static boolean defines(Operation operation) {
        if (operation instanceof CreateTableOperation table) {
            String connector = table.getCatalogTable().getOptions().get("connector");
            return table.isTemporary() && !"iceberg".equalsIgnoreCase(connector);
        }
        return (operation instanceof CreateViewOperation view && view.isTemporary())
                || (operation instanceof CreateCatalogFunctionOperation function && function.isTemporary())
                || operation instanceof CreateTempSystemFunctionOperation
                || operation instanceof UseOperation;
    }

    private void stream(String insert) {
        Configuration configuration = FlinkSettings.streaming(engine.configuration(), pipeline);
        configuration.set(PipelineOptions.GENERIC_TYPES, true);
        configuration.set(
                ExecutionConfigOptions.TABLE_EXEC_SINK_UPSERT_MATERIALIZE,
                ExecutionConfigOptions.UpsertMaterialize.NONE);
        if (engine.mode() == Engine.Mode.EMBEDDED
                && !configuration.contains(CheckpointingOptions.CHECKPOINTS_DIRECTORY)) {
            configuration.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, "file://" + pipeline.sqlFolder());
            configuration.set(
                    CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                    ExternalizedCheckpointRetention.NO_EXTERNALIZED_CHECKPOINTS);
        }
        TableEnvironmentInternal streaming = environment(configuration);
        try {
            definitions.forEach(streaming::executeInternal);
            TableResult result = streaming.executeSql(insert);
            try (Totals totals = new Totals(result.getJobClient().orElseThrow().getJobID())) {
                if (await(result)) {
                    totals.warnings().forEach(listener::say);
                    listener.say(INSERTED
                            + (engine.mode() == Engine.Mode.EMBEDDED
                                    ? ": " + totals.counts() + "."
                                    : ". 'annals show --rejects' lists any bad rows."));
                }
            }
        } finally {
            close(streaming);
        }
    }

    @SuppressWarnings("deprecation") // Its successor takes only properties, which cannot carry a catalog's own name.
    private TableEnvironmentInternal environment(Configuration configuration) {
        settings.forEach(configuration::setString);
        Set<ZoneId> zones = pipeline.tables().stream()
                .map(table -> table.options().times().zone().normalized())
                .collect(Collectors.toSet());
        if (!configuration.contains(TableConfigOptions.LOCAL_TIME_ZONE)) {
            ZoneId zone = zones.size() == 1 ? zones.iterator().next() : ZoneOffset.UTC;
            configuration.set(
                    TableConfigOptions.LOCAL_TIME_ZONE,
                    Expressions.forFlink(zone).getId());
        }
        // Iceberg would otherwise ask for a task for each file, and a local engine has a slot for each core.
        configuration.setString("table.exec.iceberg.infer-source-parallelism", "false");
        EnvironmentSettings given = EnvironmentSettings.newInstance()
                .withConfiguration(configuration)
                .build();
        StreamTableEnvironment sql = StreamTableEnvironment.create(engine.environment(configuration), given);
        for (TableSpec table : pipeline.tables()) {
            List<String> levels = List.of(table.name().split("\\.", -1));
            List<String> upper = levels.subList(0, levels.size() - 2);
            String name = upper.isEmpty() ? CATALOG : String.join(".", upper);
            if (sql.getCatalog(name).isEmpty()) {
                sql.registerCatalog(name, new CatalogForSql(pipeline.catalog(), name, upper, levels.get(upper.size())));
            }
            if (upper.isEmpty() || table.equals(pipeline.tables().get(0))) {
                sql.useCatalog(name);
            }
        }
        return (TableEnvironmentInternal) sql;
    }

    private void copy(TableResult result, ResultWriter answer) {
        CloseableIterator<Row> rows = result.collect();
        try {
            listener.progress("sql: working");
            boolean more = rows.hasNext();
            answer.columns(result.getResolvedSchema().getColumnNames());
            for (; more; more = rows.hasNext()) {
                Row row = rows.next();
                answer.row(IntStream.range(0, row.getArity())
                        .mapToObj(field -> FlinkValues.shown(row.getField(field)))
                        .toList());
            }
        } finally {
            IOUtils.closeQuietly(rows);
        }
    }

    /** Whether the insert has ended. In application mode, Flink does not let a program wait for its job. */
    private boolean await(TableResult insert) {
        listener.progress("sql: inserting");
        if (engine.mode() != Engine.Mode.APPLICATION) {
            insert.getJobClient().orElseThrow().getJobExecutionResult().join();
        }
        return engine.mode() != Engine.Mode.APPLICATION;
    }

    private static void close(TableEnvironment environment) {
        Stream.of(environment.listCatalogs())
                .flatMap(name -> environment.getCatalog(name).stream())
                .forEach(catalog -> catalog.close());
    }
}
