package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.Annals;
import io.annals.core.problem.UserException;
import io.annals.job.embedded.LiveMetrics;
import io.annals.store.catalog.CatalogSettings;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Manual;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.HasTableOperations;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code 'connector' = 'annals'}, from SQL and from Java. */
class SinkIT {
    private static final String TABLE = "columns: {id: INT, tier: STRING}, key: [id], time: at, open-end: null";
    private static final TypeInformation<Row> ROWS =
            Types.ROW_NAMED(new String[] {"id", "tier", "at"}, Types.INT, Types.STRING, Types.INSTANT);

    public record Plan(String tier) {}

    public record Customer(Integer id, Plan plan, Instant at) {}

    @TempDir
    Path folder;

    private Annals annals(String... more) {
        Map<String, String> options =
                new HashMap<>(Map.of("pipeline", folder.resolve(Project.FILE).toString()));
        IntStream.range(0, more.length / 2).forEach(i -> options.put(more[2 * i], more[2 * i + 1]));
        return Annals.with(options);
    }

    private static StreamExecutionEnvironment flink(Map<String, String> settings) {
        Configuration configuration = Rig.engine().configuration();
        settings.forEach(configuration::setString);
        return Rig.engine().environment(configuration);
    }

    /** Rows as {@code +I 1 gold 3}: the kind, the key, the tier and the day. */
    private void keep(Annals annals, String... changelog) throws Exception {
        StreamExecutionEnvironment flink = flink(Map.of());
        annals.keep(flink.fromData(
                Stream.of(changelog)
                        .map(line -> line.split(" ", -1))
                        .map(part -> Row.ofKind(
                                Stream.of(RowKind.values())
                                        .filter(kind -> kind.shortString().equals(part[0]))
                                        .findAny()
                                        .orElseThrow(),
                                Integer.valueOf(part[1]),
                                part[2],
                                Instant.parse("2024-01-0" + part[3] + "T00:00:00Z")))
                        .toList(),
                ROWS));
        flink.execute();
    }

    @Test
    @Tag("slow")
    void kafkaThroughSqlGivesTheModelsHistoryAcrossSavepointsAndStartsWithout() throws Exception {
        Feed feed = new Feed(new Random(Story.seed("sink")), Shape.PLAIN, 30, 30);
        Project project = new Project(folder).table(feed.shape.settings(), HookedCatalog.yaml(folder, "sink"));
        feed.send(300);
        JobClient first = start(feed, project, 2, Map.of());
        String savepoint = first.stopWithSavepoint(
                        false, "file://" + folder.resolve("savepoints"), SavepointFormatType.CANONICAL)
                .get();
        long epoch = project.look(tables -> tables.snapshot().epoch());

        feed.send(300);
        JobClient restored = start(feed, project, 3, Map.of(StateRecoveryOptions.SAVEPOINT_PATH.key(), savepoint));
        assertThat(project.journal()).hasSize(600);
        assertThat(project.<Long>look(tables -> tables.snapshot().epoch())).isEqualTo(epoch);
        project.annals("rebuild").ended(1, "has a writer", "--take-over");
        assertThatThrownBy(() -> job(feed, 1, Map.of()).getJobExecutionResult().get())
                .hasStackTraceContaining("has a writer");

        HookedCatalog.hook("sink", attempt -> {
            if (attempt.content() && !attempt.journal()) {
                throw new UserException("Between the two commits");
            }
            attempt.commit().run();
        });
        feed.send(300);
        assertThatThrownBy(() -> restored.getJobExecutionResult().get())
                .hasStackTraceContaining("Between the two commits");
        HookedCatalog.unhook("sink");
        feed.apply(feed.story.extract(), project, "--take-over");
        assertThatThrownBy(() -> job(feed, 2, Map.of(StateRecoveryOptions.SAVEPOINT_PATH.key(), savepoint))
                        .getJobExecutionResult()
                        .get())
                .hasStackTraceContaining("is out of date");

        feed.send(300);
        JobClient stateless = start(feed, project, 2, Map.of());
        stateless
                .stopWithSavepoint(false, "file://" + folder.resolve("savepoints"), SavepointFormatType.CANONICAL)
                .get();
        project.annals("verify").succeeded();
    }

    @Test
    void rowsThatWerePendingInASavepointOutlastAnErasureThatFencedThem() throws Exception {
        Feed feed = new Feed(new Random(Story.seed("pending rows")), Shape.PLAIN, 30, 30);
        Project project = new Project(folder).table(feed.shape.settings(), HookedCatalog.yaml(folder, "sink"));
        feed.send(100);
        JobClient job = job(
                feed, 2, Map.of("execution.checkpointing.interval", "1 d", "execution.checkpointing.min-pause", "1 h"));
        Rig.await("the rows to be read", () -> LiveMetrics.sum(job.getJobID(), "changes") == 100);
        String savepoint = job.triggerSavepoint("file://" + folder.resolve("savepoints"), SavepointFormatType.CANONICAL)
                .get();
        cancel(job);

        feed.apply(new Step.Erase(99), project, "--take-over");
        assertThat(project.show()).isEmpty();
        cancel(start(feed, project, 2, Map.of(StateRecoveryOptions.SAVEPOINT_PATH.key(), savepoint)));

        assertThat(project.journal()).hasSize(102);
    }

    /** Flink confirms a cancellation while the tasks may still write files. */
    private static void cancel(JobClient job) throws Exception {
        CompletableFuture<?> ended = job.getJobExecutionResult();
        job.cancel().get();
        Rig.await("the job to end", ended::isDone);
    }

    /** Starts the job, and waits until the history is the model's. */
    private JobClient start(Feed feed, Project project, int parallelism, Map<String, String> settings) {
        JobClient job = job(feed, parallelism, settings);
        CompletableFuture<?> ended = job.getJobExecutionResult();
        Rig.await(
                "the model's history",
                () -> ended.getNow(null) == null
                        && project.committed() >= 0
                        && project.history().equals(feed.model.history()));
        return job;
    }

    private JobClient job(Feed feed, int parallelism, Map<String, String> more) {
        Map<String, String> settings = new HashMap<>(Map.of(
                "execution.checkpointing.interval",
                "300 ms",
                "parallelism.default",
                "" + parallelism,
                "state.backend.type",
                "rocksdb",
                "execution.checkpointing.dir",
                "file://" + folder.resolve("checkpoints")));
        settings.putAll(more);
        StreamTableEnvironment sql = StreamTableEnvironment.create(flink(settings));
        sql.executeSql("""
                CREATE TABLE feed (id INT, a STRING, b INT, u INT, `at` STRING, rev BIGINT, op STRING) WITH (
                  'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
                  'scan.startup.mode' = 'earliest-offset', 'format' = 'json')""".formatted(feed.topic, Rig.kafka().address()));
        String catalog = CatalogSettings.embedded(folder.resolve("warehouse")).properties().entrySet().stream()
                .filter(property -> !property.getKey().equals("type"))
                .map(property -> "'catalog.%s' = '%s', ".formatted(property.getKey(), property.getValue()))
                .collect(joining());
        sql.executeSql("""
                CREATE TABLE history (id INT, a STRING, b INT, u INT, `at` STRING, rev BIGINT, op STRING) WITH (
                  'connector' = 'annals', 'table' = 'shop.items', %s 'catalog.catalog-impl' = '%s', 'catalog.hook' = 'sink',
                  'columns' = 'id, a, b, u', 'key' = 'id', 'time' = 'at', 'sequence' = '[rev]', 'delete-when.op' = 'D,DELETE',
                  'open-end' = 'null', 'track' = 'a;b')""".formatted(catalog, HookedCatalog.class.getName()));
        return sql.executeSql("INSERT INTO history SELECT * FROM feed")
                .getJobClient()
                .orElseThrow();
    }

    @Test
    void aChangelogClosesVersionsAtItsOwnTimesAndAStartRepairsTheHistory() throws Exception {
        Project project = new Project(folder).table(TABLE);
        keep(
                annals(),
                "+I 1 bronze 1",
                "-U 1 bronze 1",
                "+U 1 gold 2",
                "+I 2 gold 1",
                "-D 2 gold 3",
                "+I 3 gold 1",
                "-U 3 gold 4",
                "+U 3 gold 6");
        try (Tables tables = project.tables()) {
            OtherEngine.tamper(
                    tables.history(),
                    rows -> rows.removeIf(row -> row.getField("id").equals(3)));
        }

        project.table(TABLE.replace("tier: STRING", "tier: {type: STRING, from: plan.tier}"));
        StreamExecutionEnvironment flink = flink(Map.of("parallelism.default", "3"));
        annals().keep(flink.fromData(
                new Customer(1, new Plan("silver"), Instant.parse("2024-01-05T00:00:00Z")),
                new Customer(null, new Plan("keyless"), Instant.EPOCH)));
        flink.execute();

        assertThat(project.brief())
                .containsExactly(
                        "1 bronze 2024-01-01 2024-01-02 false",
                        "1 gold 2024-01-02 2024-01-05 false",
                        "1 silver 2024-01-05 null true",
                        "2 gold 2024-01-01 2024-01-03 false",
                        "3 gold 2024-01-01 2024-01-04 false",
                        "3 gold 2024-01-06 null true");
        assertThat(project.brief("--rejects")).singleElement().asString().contains("id is null", "keyless");
    }

    @Test
    void aRowThatIsTakenBackWithItsOwnTimeIsRefusedUnlessThatIsMeant() throws Exception {
        Project project = new Project(folder).table(TABLE);

        for (String kind : List.of("-D", "-U")) {
            assertThatThrownBy(() -> keep(annals("take-over", "true"), "+I 1 gold 1", kind + " 1 gold 1"))
                    .hasStackTraceContaining("takes back id=1 with that row's own time");
        }
        assertThat(project.journal()).isEmpty();

        keep(annals("same-instant-deletes", "apply", "take-over", "true"), "+I 1 gold 1", "-D 1 gold 1", "+I 2 gold 1");
        assertThat(project.brief()).containsExactly("2 gold 2024-01-01 null true");
    }

    @Test
    void debeziumsDeletesReachASinkThatHasAPrimaryKey() {
        Project project = new Project(folder).table(TABLE);
        String event = "{'before':%s,'after':%s,'op':'%s','source':{'ts_ms':%d}}";
        String gold = "{'id':1,'tier':'gold'}";
        String silver = "{'id':1,'tier':'silver'}";
        String topic = Rig.topic(1);
        List<String> statements = List.of(
                """
                CREATE TEMPORARY TABLE feed (id INT, tier STRING, `at` TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp') WITH (
                  'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', 'format' = 'debezium-json',
                  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')""".formatted(topic, Rig.kafka().address()),
                """
                CREATE TEMPORARY TABLE history (id INT PRIMARY KEY NOT ENFORCED, tier STRING, `at` TIMESTAMP_LTZ(3))
                WITH ('connector' = 'annals', 'pipeline' = '%s')""".formatted(folder.resolve(Project.FILE)),
                "CREATE TEMPORARY VIEW kept AS SELECT * FROM feed WHERE id > 0",
                "INSERT INTO history SELECT * FROM kept");
        Rig.kafka()
                .send(Stream.of(
                                event.formatted(null, gold, "c", 0),
                                event.formatted(gold, silver, "u", 86_400_000),
                                event.formatted(silver, null, "d", 2 * 86_400_000))
                        .map(json -> new ProducerRecord<byte[], byte[]>(
                                topic, json.replace('\'', '"').getBytes(UTF_8)))
                        .toList());

        assertThatThrownBy(() -> statements.forEach(StreamTableEnvironment.create(flink(Map.of()))::executeSql))
                .hasStackTraceContaining("upsert-materialize = NONE");
        project.annals("sql", String.join(";", statements)).succeeded();

        assertThat(project.brief())
                .containsExactly("1 gold 1970-01-01 1970-01-02 false", "1 silver 1970-01-02 1970-01-03 false");
    }

    @Test
    void planningChangesNothing() {
        Project project = new Project(folder).table(TABLE + ", partition-by: [tier]");
        project.annals("load", project.write("a.csv", "id,tier,at", "1,gold,2024-01-01"))
                .succeeded();
        Function<Tables, List<String>> metadata = tables -> Stream.of(tables.journal(), tables.history())
                .map(table ->
                        ((HasTableOperations) table).operations().current().metadataFileLocation())
                .toList();
        List<String> before = project.look(metadata);
        project.table(TABLE.replace("tier", "other"));
        StreamTableEnvironment sql =
                StreamTableEnvironment.create(flink(Map.of("execution.checkpointing.interval", "1 s")));
        sql.executeSql(
                "CREATE TABLE h (id INT, other STRING, `at` DATE) WITH ('connector' = 'annals', 'pipeline' = '%s')"
                        .formatted(folder.resolve(Project.FILE)));

        assertThat(sql.explainSql(
                        "INSERT INTO h VALUES (1, 'a', DATE '2024-01-01')", ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("timeline shop.items");

        assertThat(project.look(metadata)).isEqualTo(before);
    }

    @Test
    void whatItCannotKeepIsRefusedWhenTheJobIsPlanned() {
        Project project = new Project(folder).table(TABLE);
        Map.of(
                        "'table' = 'a.b', 'key' = 'id', 'time' = 'at'",
                        "say where the history is",
                        "'catalog.type' = 'hadoop', 'key' = 'id'",
                        "needs 'time'",
                        "'catalog.type' = 'hadoop', 'key' = 'id', 'time' = 'att'",
                        "no column att, which the settings of",
                        "'catalog.type' = 'hadoop', 'untraked' = 'tier'",
                        "Did you mean 'untracked'?",
                        "'catalog.type' = 'hadoop', 'key' = 'id', 'time' = 'at', 'scd' = '3'",
                        "The sink h: scd is 1",
                        "'pipeline' = 'pipeline.yaml', 'time' = 'at'",
                        "Move these there: time")
                .forEach((options, message) -> project.annals(
                                "sql",
                                "CREATE TEMPORARY TABLE h (id INT, tier STRING, `at` DATE) WITH ('connector' = 'annals', "
                                        + options + "); INSERT INTO h VALUES (1, 'a', DATE '2024-01-01')")
                        .ended(2, message));
        Map.of(
                        "execution.runtime-mode=batch",
                        "runtime-mode = streaming",
                        "execution.checkpointing.unaligned.enabled=true",
                        "Annals needs false",
                        "pipeline.name=endless",
                        "Set execution.checkpointing.interval")
                .forEach((setting, message) -> {
                    StreamTableEnvironment sql = StreamTableEnvironment.create(
                            flink(Map.of(setting.split("=", 2)[0], setting.split("=", 2)[1])),
                            setting.endsWith("batch")
                                    ? EnvironmentSettings.inBatchMode()
                                    : EnvironmentSettings.inStreamingMode());
                    sql.executeSql("CREATE TABLE feed (id INT, tier STRING, `at` DATE) WITH ('connector' = 'datagen'"
                            + (setting.endsWith("endless") ? ")" : ", 'number-of-rows' = '1')"));
                    assertThatThrownBy(() -> annals().insert(sql.from("feed")).execute())
                            .hasStackTraceContaining(message);
                });
        assertThat(folder.resolve("warehouse/shop")).doesNotExist();
    }

    @Test
    void theManualsQueryFiltersDebeziumsEventsAndKeepsAsideWhatNoRowCanSay() {
        String topic = Rig.topic(1);
        String event =
                "{'op': '%s', 'before': {'id': %d, 'country': ''}, 'after': {'id': %2$d, 'name': '%s', 'country': '%s'}, 'source': {'connector': 'postgresql', 'ts_ms': %d, 'lsn': %d}}"
                        .replace('\'', '"');
        long day = 86_400_000;
        Rig.kafka()
                .send(
                        topic,
                        List.of(
                                event.formatted("u", 1, "later", "NO", 0, 2),
                                event.formatted("c", 1, "ann", "NO", 0, 1),
                                event.formatted("u", 1, "ann", "SE", day, 3),
                                event.formatted("c", 2, "bo", "NO", 0, 4),
                                event.formatted("d", 2, "", "", 2 * day, 6),
                                event.formatted("c", 3, "cy", "SE", 0, 5),
                                event.formatted("u", 2, "__debezium_unavailable_value", "NO", day, 5),
                                event.formatted("t", 0, "", "", 3 * day, 7),
                                "not JSON"));
        Project project = new Project(folder);
        project.write(Project.FILE, Manual.block("debezium", "yaml", "log_position"));
        String query = Manual.block("debezium", "sql", "annals-debezium-json")
                .replace("localhost:9092", Rig.kafka().address())
                .replace("'shop.public.customers'", "'" + topic + "', 'scan.bounded.mode' = 'latest-offset'");

        project.annals(
                        "sql",
                        query.substring(0, query.indexOf(';')).replaceAll(",\\s*problem .*", "")
                                + "; SELECT id FROM events")
                .ended(1, "did not send name of id=2", "'value.reject'");
        project.annals("sql", query).succeeded();

        assertThat(project.brief())
                .containsExactly("1 LATER 1970-01-01 1970-01-02 false", "2 BO 1970-01-01 1970-01-03 false");
        assertThat(String.join("\n", project.brief("--rejects")))
                .hasLineCount(3)
                .contains("did not send name", "truncated", "The record: not JSON");
    }
}
