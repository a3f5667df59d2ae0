package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.rig.Peers;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Locale;

/** A running database, a project that reads it, and Kafka Connect with the connector that {@code init} has drafted for it. */
public final class Source implements AutoCloseable {
    public static final String PASSWORD = "s3cret&word";

    public final Project project;
    public final Servers servers;
    final int port = EmbeddedKafka.freePort();
    /** The database's name, which no other test has. Its topics start with it. */
    final String name = Rig.topic(1).replace('-', '_');

    private final Database kind;
    private final Path folder;
    private final Connection connection;
    private Process connect;

    /** The user annals has a password, and may do everything. */
    public Source(Database kind, Path folder, String test) throws Exception {
        this.kind = kind;
        this.folder = folder;
        servers = new Servers(test + "-" + kind);
        project = new Project(folder.resolve("project"));
        project.environment().put("DB_PASSWORD", PASSWORD);
        try (Connection first = kind.start(servers, folder.resolve("data"), port);
                Statement statement = first.createStatement()) {
            statement.execute("CREATE DATABASE " + name);
            statement.execute(
                    kind == Database.POSTGRESQL
                            ? "CREATE USER annals SUPERUSER PASSWORD '" + PASSWORD + "'"
                            : "GRANT ALL ON *.* TO annals@'127.0.0.1' IDENTIFIED BY '" + PASSWORD + "'");
            statement.execute(kind == Database.POSTGRESQL ? "SELECT 1" : "DROP USER IF EXISTS ''@localhost");
        }
        connection = connect();
    }

    public String url() {
        return "jdbc:" + kind.name().toLowerCase(Locale.ROOT) + "://127.0.0.1:" + port + "/" + name;
    }

    public Connection connect() throws SQLException {
        return DriverManager.getConnection(url(), "root", "");
    }

    public void execute(String... statements) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }

    /** The first value of a query's result, or null if it has no row. */
    String value(String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            return rows.next() ? rows.getString(1) : null;
        }
    }

    /** Has {@code init} write the pipeline file and the connector's configuration. Only the pace of both is changed. */
    public Outcome draft() throws IOException {
        Files.createDirectories(project.folder());
        Outcome drafted = project.call(
                        "init",
                        "--database",
                        url() + "?user=annals",
                        "--connector",
                        "connector.json",
                        "--kafka",
                        "bootstrap.servers=" + Rig.kafka().address(),
                        "--kafka",
                        "partition.discovery.interval.ms=500")
                .succeeded();
        project.write(
                Project.FILE,
                drafted.out(),
                "flink: {execution.checkpointing.interval: 500 ms, parallelism.default: 2}");
        String connector = Files.readString(project.folder().resolve("connector.json"));
        assertThat(drafted.out() + drafted.err() + connector).doesNotContain(PASSWORD);
        project.write(
                "connector.json",
                connector
                        .replace("interval.ms\": \"10000", "interval.ms\": \"500")
                        .replace(
                                "default.partitions\": \"-1\"",
                                "default.partitions\": \"3\", \"poll.interval.ms\": \"50\""));
        return drafted;
    }

    public void startConnector() throws IOException {
        project.write(
                "worker.properties",
                "bootstrap.servers=" + Rig.kafka().address(),
                "listeners=http://127.0.0.1:" + EmbeddedKafka.freePort(),
                "offset.storage.file.filename=" + folder.resolve("offsets"),
                "offset.flush.interval.ms=1000",
                "key.converter=org.apache.kafka.connect.storage.StringConverter",
                "value.converter=org.apache.kafka.connect.storage.StringConverter",
                "plugin.discovery=service_load",
                "config.providers=env",
                "config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider");
        ProcessBuilder program = Processes.java(
                        Peers.options(Rig.root(), "debezium"),
                        "org.apache.kafka.connect.cli.ConnectStandalone",
                        "worker.properties",
                        "connector.json")
                .directory(project.folder().toFile());
        program.environment().put("DB_PASSWORD", PASSWORD);
        connect = servers.start("connect", program);
    }

    void killConnector() {
        Processes.kill(connect);
    }

    /** Makes the connector's next start its first. */
    void forgetOffsets() throws IOException {
        Files.delete(folder.resolve("offsets"));
    }

    @Override
    public void close() throws SQLException {
        try (servers) {
            connection.close();
        }
    }
}
