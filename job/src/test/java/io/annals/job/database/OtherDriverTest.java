package io.annals.job.database;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.core.row.Display;
import io.annals.job.Workspace;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A database that Annals has no dialect for, through plain JDBC. */
class OtherDriverTest {
    private Workspace work;
    private String url;

    @BeforeEach
    void createDatabase(@TempDir Path folder) throws SQLException {
        work = new Workspace(folder);
        url = "jdbc:sqlite:" + folder.resolve("shop.db");
        execute(
                "CREATE TABLE \"order\" (id INT PRIMARY KEY, \"a\"\"b\" TEXT, amount INT)",
                "INSERT INTO \"order\" VALUES (1, 'x', 10), (2, NULL, 20), (3, '', 30)",
                "CREATE TABLE notes (text TEXT)");
    }

    @Test
    void aUrlAndTwoCommandsGiveAHistoryAndVerifyNamesWhatHasChangedSince() throws SQLException {
        work.write(
                Workspace.FILE,
                work.call("init", "--database", url)
                        .ended(0, "notes has no primary key")
                        .out());
        work.annals("load", "--database").ended(0, "history.order, load 1: 3 read");
        work.annals("verify", "--database").ended(0, "agrees with the database");

        execute(
                "UPDATE \"order\" SET \"a\"\"b\" = '' WHERE id = 2",
                "DELETE FROM \"order\" WHERE id = 3",
                "INSERT INTO \"order\" VALUES (4, 'y', 40)");
        assertThat(work.annals("verify", "--database").ended(1, "3 keys").out().lines())
                .containsExactly(
                        "history.order id=2: a\"b",
                        "history.order id=3: not in the database",
                        "history.order id=4: not in the history");
        work.annals("load", "--database").ended(0, "3 read, 1 unchanged, 2 opened, 2 closed");
        work.annals("verify", "--database").succeeded();
    }

    @Test
    void aDroppedTableCountsAsEmptyUntilItIsSkipped() throws SQLException {
        execute("CREATE TABLE gone (id INT PRIMARY KEY, v TEXT)", "INSERT INTO gone VALUES (1, 'x')");
        String pipeline = work.call("init", "--database", url).out();
        work.write(Workspace.FILE, pipeline);
        work.annals("load", "--database").succeeded();
        execute("DROP TABLE gone");

        assertThat(work.annals("verify", "--database")
                        .ended(1, "no table for history.gone")
                        .out())
                .isEqualTo("history.gone id=1: not in the database\n");
        work.annals("load", "--database").ended(1, "--allow-shrink", "The other tables have been loaded");
        String between = Display.time(Clock.SYSTEM.micros());
        work.write(Workspace.FILE, pipeline.replace("skip-topics: [", "skip-topics: [gone, "));
        work.annals("load", "--database").succeeded();
        work.annals("wait", "--through", between, "--timeout", "0s").succeeded();

        work.write(Workspace.FILE, pipeline);
        work.annals("load", "--database", "--table", "history.gone", "--allow-shrink")
                .ended(0, "1 closed");
        work.annals("load", "--database").succeeded();
        work.annals("verify", "--database").succeeded();
    }

    @Test
    void tablesWithNamesInAnotherAlphabetGetHistoriesOfTheirOwn() throws SQLException {
        execute("CREATE TABLE заказы (id INT PRIMARY KEY)", "CREATE TABLE товары (id INT PRIMARY KEY)");
        work.write(Workspace.FILE, work.call("init", "--database", url).out());
        work.annals("load", "--database").succeeded();
        assertThat(work.pipeline().expanded().tables()).hasSize(3);
    }

    @Test
    void aChangedKeyStopsItsOwnTableAndThePatternGoesOnOnceThatIsListed() throws SQLException {
        execute("CREATE TABLE lines (id INT PRIMARY KEY)");
        String pipeline = work.call("init", "--database", url).out();
        work.write(Workspace.FILE, pipeline);
        work.annals("load", "--database").succeeded();
        execute("DROP TABLE lines", "CREATE TABLE lines (id INT, n INT, PRIMARY KEY (id, n))");
        work.annals("load", "--database").ended(1, "history.order, load 2", "the primary key of lines is [id, n] now");
        work.annals("verify", "--database").ended(1, "history.order agrees", "the primary key of lines");
        work.annals("check").ended(1, "the primary key of lines");

        work.write(
                Workspace.FILE,
                pipeline,
                "  other.lines: {source-table: lines, columns: auto}",
                "  history.order: {source-table: order, columns: auto}");
        work.annals("load", "--database").ended(0, "other.lines, load 1");
    }

    @Test
    void aRejectNamesItsKeyAndIsClosedByTheNextRead() throws SQLException {
        work.table("source-table: order, columns: {id: INT, amount: TINYINT}", "database: {url: '" + url + "'}");
        execute("UPDATE \"order\" SET amount = 300 WHERE id = 2");
        work.annals("load", "--database").ended(1, "in the row id=2, amount 300");
        work.annals("load", "--database", "--on-bad-record", "reject").succeeded();
        assertThat(work.show("--rejects", "--open")).hasSize(1);
        execute("UPDATE \"order\" SET amount = 3 WHERE id = 2");
        work.annals("load", "--database").succeeded();

        work.table(
                "source-table: order, columns: {id: INT, amount: TINYINT}",
                "database: {url: '" + url + "', password: '${UNSET}'}");
        assertThat(work.show("--rejects", "--open")).isEmpty();
        work.annals("load", "--database").ended(2, "UNSET, which is not set");
    }

    @Test
    void aQueryStandsForATableAndPrivateColumnsStayPrivate() {
        work.table(
                "source-query: 'SELECT * FROM \"order\" WHERE amount > 10; ', columns: auto, key: [id], exclude: ['a\"b'], mask: [amount]",
                "mask-key: key",
                "database: {url: '" + url + "'}");
        work.annals("load", "--database").ended(0, "2 read");
        assertThat(work.show()).allSatisfy(row -> {
            assertThat(row.has("a\"b")).isFalse();
            assertThat(row.get("amount").asText()).hasSizeGreaterThan(20);
        });
        work.annals("verify", "--database").succeeded();
    }

    @Test
    void whatIsWrongIsNamedWithAWayOut() {
        work.table("source-table: ordr, columns: auto")
                .annals("load", "--database")
                .ended(2, "needs a 'url' under 'database'");
        work.table("source-table: ordr, columns: auto", "database: {url: '" + url + "'}")
                .annals("load", "--database")
                .ended(1, "has no table ordr", "Did you mean 'order'");
        work.table("source-table: notes, columns: auto", "database: {url: '" + url + "'}")
                .annals("load", "--database")
                .ended(1, "no primary key", "'key'");
        work.table("source-query: SELECT nothing, columns: auto, key: [id]", "database: {url: '" + url + "'}")
                .annals("load", "--database")
                .ended(1, "'source-query'");
        assertThat(work.call("init", "--database", "jdbc:nosuch://annals:hunter2@127.0.0.1/shop")
                        .ended(2, "no driver takes")
                        .err())
                .doesNotContain("hunter2");
    }

    private void execute(String... statements) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }
}
