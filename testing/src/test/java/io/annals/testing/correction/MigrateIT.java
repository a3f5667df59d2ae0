package io.annals.testing.correction;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.job.Outcome;
import io.annals.store.catalog.SharedCatalog;
import io.annals.testing.model.DebeziumEvents;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Scan;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Edits of the pipeline file that rewrite the past, on tables that have no job. */
class MigrateIT {
    private static final String SECRET = "a-secret";
    private static final String DEBEZIUM = "format: debezium-json, key: [id], open-end: null, ";

    private Project project;

    @BeforeEach
    void create(@TempDir Path folder) {
        project = new Project(folder);
    }

    private Project edit(String settings) {
        return project.table("key: [id], time: at, open-end: null, " + settings, "mask-key: a-key");
    }

    private Outcome load(String name, String... lines) {
        return project.annals("load", project.write(name, lines));
    }

    private Outcome loadPrice(int day, int id, Object price) {
        return load(
                day + ".jsonl",
                new String(DebeziumEvents.priced("", day, id, price).value(), UTF_8));
    }

    private Outcome migrate() {
        return project.annals("migrate", "--yes").succeeded();
    }

    private String priceType() {
        return project.look(
                tables -> tables.history().schema().findType("price").toString());
    }

    @Test
    void valuesThatDoNotFitAreListedAndChangeNothingUntilTheyAreRetracted() throws IOException {
        edit("columns: {id: INT, code: STRING}");
        load("good.csv", "id,code,at", "1,7,2024-01-01", "1,07,2024-01-02", "1,8,2024-01-03")
                .succeeded();
        load(
                        "bad.csv",
                        "id,code,at",
                        IntStream.range(2, 32)
                                .mapToObj(id -> id + ",x" + id + ",2024-02-01")
                                .collect(joining("\n")))
                .succeeded();
        List<String> files = Scan.filesWith(project.folder(), "");

        edit("columns: {id: INT, code: INT}");
        for (String[] options : new String[][] {{}, {"--yes"}}) {
            Outcome refused =
                    project.annals("migrate", options).ended(1, "30 values that do not fit", "bad.csv:2", "id=2", "x2");
            assertThat(refused.err().lines().filter(line -> line.contains("bad.csv")))
                    .hasSize(20);
        }
        assertThat(Scan.filesWith(project.folder(), "")).containsExactlyInAnyOrderElementsOf(files);

        edit("columns: {id: INT, code: STRING}")
                .annals("retract", "--load", "2")
                .succeeded();
        edit("columns: {id: INT, code: INT}")
                .annals("migrate")
                .ended(2, "converts code from STRING to INT", "given up in 30 retracted", "add --yes");
        project.annals("migrate", "--yes", "--reason", "codes are numbers").succeeded();

        assertThat(project.brief()).containsExactly("1 7 2024-01-01 2024-01-03 false", "1 8 2024-01-03 null true");
        assertThat(project.brief("--key", "id=1", "--why").get(1))
                .contains("good.csv:3", "migration 1 (codes are numbers)");
        project.annals("load", "good.csv").succeeded();
        assertThat(project.brief()).hasSize(2);
        project.annals("migrate", "--yes").ended(0, "needs no migration");
    }

    @Test
    void aKeyAndASequenceTakeTheOrderOfTheirNewTypeAndErasedKeysStayOut() {
        edit("columns: {id: STRING, n: STRING, v: STRING}, sequence: [n]");
        load(
                        "a.csv",
                        "id,n,v,at",
                        "10,9,early,2024-01-01",
                        "10,10,late,2024-01-01",
                        "9,1,a,2024-01-01",
                        "8,1,gone,2024-01-01")
                .succeeded();
        project.annals("erase", "--key", "id=8", "--yes").succeeded();
        assertThat(project.brief("--key", "id=10")).containsExactly("10 9 early 2024-01-01 null true");

        edit("columns: {id: INT, n: INT, v: STRING}, sequence: [n]");
        migrate();
        load("b.csv", "id,n,v,at", "8,1,back,2024-01-02", "9,1,b,2024-01-02", "10,2,earlier,2024-01-01")
                .ended(0, "erased keys, left out: 1");

        assertThat(project.brief())
                .containsExactly(
                        "9 1 a 2024-01-01 2024-01-02 false",
                        "9 1 b 2024-01-02 null true",
                        "10 10 late 2024-01-01 null true");
    }

    @Test
    void keysThatWouldBecomeOneRefuseTheMigration() {
        edit("columns: {id: STRING}");
        load("a.csv", "id,at", "7,2024-01-01", "07,2024-01-01").succeeded();

        edit("columns: {id: INT}").annals("migrate", "--yes").ended(1, "a.csv:3", "spelt otherwise");
    }

    @Test
    void extractsThatAreStoredAsDifferencesGoOnInTheNewType() {
        edit("columns: {id: INT, v: STRING}");
        project.annals("load", project.write("1.csv", "id,v", "1,1.5", "2,2"), "--extract", "2024-01-01")
                .succeeded();
        project.annals("load", project.write("2.csv", "id,v", "1,1.50", "2,2"), "--extract", "2024-01-02")
                .succeeded();

        edit("columns: {id: INT, v: 'DECIMAL(4, 2)'}");
        migrate();
        project.annals("load", project.write("3.csv", "id,v", "1,1.5", "2,2.0"), "--extract", "2024-01-03")
                .ended(0, "2 unchanged");
        project.annals("retract", "--load", "1").succeeded();

        assertThat(project.brief()).containsExactly("1 1.5 2024-01-02 null true", "2 2 2024-01-02 null true");
    }

    @Test
    void theColumnThatWasAddedForARenamedFieldIsMergedAndTheOlderFileIsRefused() {
        edit("columns: auto");
        load("a.csv", "id,title,at", "1,A,2024-01-01").succeeded();
        load("b.csv", "id,name,at", "1,A,2024-01-02", "1,B,2024-01-03").succeeded();
        assertThat(project.brief()).hasSize(3);

        edit("new-columns: add, columns: {name: {type: STRING, was: title}}")
                .annals("rebuild")
                .ended(2, "annals migrate");
        migrate().ended(0, "renames title to name", "merges");
        load("c.csv", "id,title,at", "1,Z,2023-01-01").succeeded();

        assertThat(project.show())
                .noneMatch(row -> row.has("title"))
                .extracting(row -> row.get("name").asText())
                .containsExactly("Z", "A", "B");
        edit("columns: auto").annals("load", "a.csv").ended(2, "a migration has given it the name name for title");
    }

    @Test
    void aTableIsRenamedWithItsJournalAndItsOldNameIsNotCreatedAgain() {
        String settings = "columns: {id: INT}, key: [id], time: at, open-end: null";
        project.table(settings);
        load("a.csv", "id,at", "1,2024-01-01").succeeded();

        project.write(Project.FILE, "tables: {sales.goods: {was: shop.items, " + settings + "}}");
        project.annals("load", "a.csv").ended(2, "annals migrate");
        migrate().ended(0, "renames the table shop.items to sales.goods");
        project.annals("load", "a.csv").ended(0, "skipped");
        assertThat(project.brief()).containsExactly("1 2024-01-01 null true");

        project.table(settings).annals("load", "a.csv").ended(2, "sales.goods");
        project.annals("drop", "--table", "shop.items", "--yes").succeeded();
        project.annals("load", "a.csv").ended(0, "load 1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tables: {shop.a: {was: shop.b}, shop.b: {time: at}}",
                "tables: {shop.a: {was: shop.c}, shop.b: {was: shop.c}}",
                "tables: {shop.a: {was: nameless}}",
                "tables: {shop.*: {was: old.*, topic: shop.*, new-columns: add}}",
                "tables: {shop.a: {columns: {id: INT, a: {type: INT, was: b}, b: INT}}}",
                "tables: {shop.a: {columns: {id: INT, a: {type: INT, was: c}, b: {type: INT, was: c}}}}"
            })
    void aFormerNameThatIsAmbiguousIsRefusedWithItsLine(String tables) {
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '127.0.0.1:1'}",
                "defaults: {columns: {id: INT}, key: [id], time: at}",
                tables);

        project.annals("migrate", "--yes").ended(2, "pipeline.yaml:3", "was");
    }

    @Test
    void namesAndScdBuildTheHistoryAgain() {
        edit("columns: {id: INT, v: STRING}");
        load("a.csv", "id,v,at", "1,a,2024-01-01", "1,b,2024-01-02").succeeded();

        project.table("key: [id], time: at, columns: {id: INT, v: STRING}, scd: 1");
        migrate();
        assertThat(project.brief()).containsExactly("1 b");

        edit("columns: {id: INT, v: STRING}, names: {valid-from: since, is-current: null}");
        migrate();
        assertThat(project.brief()).containsExactly("1 a 2024-01-01 2024-01-02", "1 b 2024-01-02 null");
        assertThat(project.show()).allMatch(row -> row.has("since"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"partition-by: []", "partition-by: [email], properties: {format-version: 3}"})
    void noFileKeepsAPlainValueAfterALateMaskOrExclusion(String settings) throws IOException {
        String columns = "new-columns: add, columns: {id: INT, email: STRING, n: INT}, " + settings;
        edit(columns);
        String row =
                "{'id': %d, 'email': '%2$s@mail', 'ssn': '%2$s-ssn', 'more': {'ssn': '%2$s-inner', 'a': 1}, 'n': %3$s, 'at': '2024-01-0%4$d'}"
                        .replace('\'', '"');
        project.annals(
                        "load",
                        project.write(
                                "email=" + SECRET + "@mail/a.jsonl",
                                row.formatted(1, SECRET, 1, 1),
                                row.formatted(1, SECRET, 2, 2),
                                row.formatted(2, SECRET, "\"bad\"", 1)),
                        "--on-bad-record",
                        "reject")
                .succeeded();
        FileUtils.deleteDirectory(
                project.folder().resolve("email=" + SECRET + "@mail").toFile());
        assertThat(Scan.filesWith(project.folder(), SECRET)).isNotEmpty();

        edit(columns + ", mask: [email], exclude: [ssn]").annals("rebuild").ended(2, "annals migrate");
        migrate().ended(0, "masks email", "removes ssn", "Out of reach");

        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();
        load("b.jsonl", row.formatted(1, SECRET, 2, 3)).ended(0, "1 unchanged");
        assertThat(project.show())
                .hasSize(2)
                .allMatch(version -> version.get("email").asText().matches("[0-9a-f]{64}") && !version.has("ssn"));
        edit(columns + ", mask: [email]").annals("load", "b.jsonl").ended(2, "'ssn' in 'exclude' or 'mask'");
        project.annals("migrate").ended(2, "lets plain values of 'ssn' be stored");
        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();
    }

    @Test
    void plainValuesThatAnIcebergTagHasKeptGoWithTheNextRun() throws IOException {
        edit("columns: {id: INT, email: STRING}");
        load("a.csv", "id,email,at", "1," + SECRET + ",2024-01-01").succeeded();
        Path warehouse = project.folder().resolve("warehouse");
        try (SharedCatalog catalog =
                new SharedCatalog(project.pipeline().locateSingle().catalog())) {
            Table history = catalog.get().loadTable(TableIdentifier.parse("shop.items"));
            history.manageSnapshots()
                    .createTag("kept", history.currentSnapshot().snapshotId())
                    .commit();

            edit("columns: {id: INT, email: STRING}, mask: [email]");
            migrate().ended(0, "tags or branches keep: kept");
            assertThat(Scan.filesWith(warehouse, SECRET)).isNotEmpty();

            history.refresh();
            history.manageSnapshots().removeTag("kept").commit();
        }
        migrate().ended(0, "deletes the files that the last one has left");

        assertThat(Scan.filesWith(warehouse, SECRET)).isEmpty();
        migrate().ended(0, "needs no migration");
    }

    /** The later record has the narrower type, so its value is cast to a column that exists. */
    @ParameterizedTest
    @MethodSource("narrowerValues")
    void aValueOfANarrowerTypeIsStoredAsTheEqualValue(Object first, Object later) {
        project.table(DEBEZIUM + "columns: auto");
        loadPrice(1, 1, first).succeeded();
        loadPrice(2, 2, later).succeeded();

        assertThat(project.show().get(1).get("price").decimalValue()).isEqualByComparingTo("7");
    }

    static Stream<Arguments> narrowerValues() {
        return Stream.of(
                Arguments.of(new BigDecimal("1.50"), 7),
                Arguments.of(new BigDecimal("1.50"), 7L),
                Arguments.of(new BigDecimal("1.5000"), new BigDecimal("7.0")),
                Arguments.of(1.5, 7),
                Arguments.of(1.5, 7L),
                Arguments.of(1L, 7.0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"abc", "bca", "cba"})
    void integersAndDecimalsMeetInOneColumnInAnyOrder(String order) {
        project.table(DEBEZIUM + "columns: auto, partition-by: ['bucket(2, price)']");
        Map<Character, Object> prices = Map.of('a', 5, 'b', new BigDecimal("5.00"), 'c', new BigDecimal("5.0001"));
        order.chars()
                .forEach(step ->
                        loadPrice(step - 'a' + 1, 1, prices.get((char) step)).succeeded());

        assertThat(project.brief()).containsExactly("1 5 2024-01-01 2024-01-03 false", "1 5.0001 2024-01-03 null true");
        assertThat(priceType()).isEqualTo("decimal(14, 4)");
    }

    @Test
    void anyOtherChangeOfTypeWaitsForAMigrationWhichMakesItText() {
        project.table(DEBEZIUM + "columns: auto");
        loadPrice(1, 1, 5L).succeeded();
        loadPrice(2, 1, 6.0).succeeded();
        assertThat(priceType()).isEqualTo("long");
        loadPrice(3, 1, 6.5).ended(1, "price", "annals migrate");
        loadPrice(4, 1, true).ended(1, "price", "annals migrate");

        migrate().ended(0, "stores price as STRING");
        loadPrice(3, 1, 6.5).succeeded();
        loadPrice(4, 1, true).succeeded();
        loadPrice(5, 1, 7).succeeded();
        loadPrice(6, 1, 8L).succeeded();

        assertThat(project.show())
                .extracting(row -> row.get("price").textValue())
                .containsExactly("5", "6", "6.5", "true", "7", "8");
    }

    @Test
    void aReaderWaitsForTheHistoryThatIsBeingBuiltAndIsToldOfOneThatIsNot() {
        String hook = UUID.randomUUID().toString();
        String catalog = HookedCatalog.yaml(project.folder(), hook);
        String table = "key: [id], time: at, open-end: null, columns: {id: INT, v: ";
        project.table(table + "STRING}", catalog);
        load("a.csv", "id,v,at", "1,07,2024-01-01").succeeded();
        List<Project.Running> readers = new ArrayList<>();
        HookedCatalog.hook(hook, attempt -> {
            if (attempt.content() && !attempt.journal()) {
                readers.add(project.start("show", "--output", "csv"));
                assertThatThrownBy(() -> readers.get(0).outcome().get(1, TimeUnit.SECONDS))
                        .isInstanceOf(TimeoutException.class);
            }
            attempt.commit().run();
        });
        project.table(table + "INT}", catalog);
        migrate();
        assertThat(readers.get(0).outcome().join().succeeded().out()).contains("1,7,");

        HookedCatalog.hook(hook, attempt -> {
            if (attempt.content() && !attempt.journal()) {
                throw new HookedCatalog.Crash();
            }
            attempt.commit().run();
        });
        project.table(table + "STRING}", catalog);
        assertThatThrownBy(this::migrate).isInstanceOf(HookedCatalog.Crash.class);
        project.annals("show").ended(1, "annals migrate");
        project.annals("status").succeeded();
    }
}
