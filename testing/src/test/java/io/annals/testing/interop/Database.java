package io.annals.testing.interop;

import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/** A source database as a process, with what its dialect and its Debezium connector need. */
public enum Database {
    POSTGRESQL {
        @Override
        ProcessBuilder server(Path data, int port) throws Exception {
            Path bin = Stream.of(new File("/usr/lib/postgresql").listFiles())
                    .max(Comparator.naturalOrder())
                    .orElseThrow()
                    .toPath()
                    .resolve("bin");
            Processes.run(unprivileged(
                            data,
                            bin + "/initdb",
                            "-D",
                            data + "/db",
                            "-U",
                            "root",
                            "-A",
                            "trust",
                            "-E",
                            "UTF8",
                            "--no-sync"))
                    .succeeded();
            Files.writeString(
                    data.resolve("db/pg_hba.conf"),
                    "host all,replication root 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n");
            return unprivileged(
                    data,
                    bin + "/postgres",
                    "-D",
                    data + "/db",
                    "-h",
                    "127.0.0.1",
                    "-p",
                    "" + port,
                    "-k",
                    "",
                    "-c",
                    "wal_level=logical",
                    "-F");
        }

        @Override
        Connection connect(int port) throws SQLException {
            return DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=root");
        }

        @Override
        Map<String, String> connector(Path folder) {
            return Map.of(
                    "connector.class", "io.debezium.connector.postgresql.PostgresConnector",
                    "plugin.name", "pgoutput",
                    "database.dbname", "postgres",
                    "signal.data.collection", "public.signals");
        }
    },
    MARIADB {
        @Override
        ProcessBuilder server(Path data, int port) throws Exception {
            String directory = "--datadir=" + data + "/db";
            Processes.run(unprivileged(
                            data,
                            "mariadb-install-db",
                            "--no-defaults",
                            directory,
                            "--auth-root-authentication-method=normal",
                            "--skip-name-resolve"))
                    .succeeded();
            return unprivileged(
                    data,
                    "/usr/sbin/mariadbd",
                    "--no-defaults",
                    directory,
                    "--bind-address=127.0.0.1",
                    "--port=" + port,
                    "--socket=" + data + "/socket",
                    "--log-bin=log",
                    "--binlog-format=ROW",
                    "--server-id=1",
                    "--default-time-zone=+00:00",
                    "--character-set-server=utf8mb4");
        }

        @Override
        Connection connect(int port) throws SQLException {
            return DriverManager.getConnection("jdbc:mariadb://127.0.0.1:" + port + "/test?user=root");
        }

        @Override
        Map<String, String> connector(Path folder) {
            return Map.of(
                    "connector.class", "io.debezium.connector.mariadb.MariaDbConnector",
                    "database.server.id", "2",
                    "database.include.list", "test",
                    "database.ssl.mode", "disable",
                    "signal.data.collection", "test.signals",
                    "schema.history.internal", "io.debezium.storage.file.history.FileSchemaHistory",
                    "schema.history.internal.file.filename",
                            folder.resolve("schemas").toString());
        }
    };

    /** Starts it in a new folder, and connects to it. */
    Connection start(Servers servers, Path folder, int port) throws Exception {
        servers.start("database", server(Files.createDirectory(folder), port));
        return Awaitility.await().ignoreExceptions().atMost(Rig.PATIENCE).until(() -> connect(port), Objects::nonNull);
    }

    /** Sets up an empty folder, and returns the server that runs on it. */
    abstract ProcessBuilder server(Path data, int port) throws Exception;

    abstract Connection connect(int port) throws SQLException;

    abstract Map<String, String> connector(Path folder);

    /** Writes the connector's properties to a file in the folder, and returns its path. */
    String connectorFile(Path folder, int port, Map<String, String> more) throws IOException {
        Properties properties = new Properties();
        properties.putAll(connector(folder));
        properties.putAll(Map.of(
                "name",
                "source",
                "database.hostname",
                "127.0.0.1",
                "database.port",
                "" + port,
                "database.user",
                "root",
                "database.password",
                "",
                "offset.storage.file.filename",
                folder.resolve("offsets").toString(),
                "offset.flush.interval.ms",
                "0",
                "poll.interval.ms",
                "50"));
        properties.putAll(more);
        Path file = folder.resolve("connector.properties");
        try (Writer out = Files.newBufferedWriter(file)) {
            properties.store(out, null);
        }
        return file.toString();
    }

    /** Neither server will run as root. */
    private static ProcessBuilder unprivileged(Path data, String... command) throws IOException {
        List<String> all = new ArrayList<>(List.of(command));
        if (System.getProperty("user.name").equals("root")) {
            data.getParent().toFile().setExecutable(true, false);
            Files.setOwner(
                    data, data.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody"));
            all.addAll(0, List.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"));
        }
        return new ProcessBuilder(all).directory(data.toFile());
    }
}
