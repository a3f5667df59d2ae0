package io.annals.testing.interop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import io.annals.core.Json;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Catalogs and stores other than the embedded one, each against the model. */
@Tag("interop")
class StoresIT {
    @TempDir
    Path folder;

    private final Feed feed = new Feed(new Random(Story.seed("stores")), Shape.PLAIN, 20, 20);

    @Test
    void aJdbcCatalogOnPostgresWithInputCheckpointsAndSavepointsOnS3() throws Exception {
        int port = EmbeddedKafka.freePort();
        try (Servers servers = new Servers("jdbc");
                Connection unused = Database.POSTGRESQL.start(servers, folder.resolve("data"), port)) {
            String endpoint = Storage.start(servers, folder).get("S3_ENDPOINT");
            String catalog = "catalog: {type: jdbc, uri: 'jdbc:postgresql://127.0.0.1:" + port
                    + "/postgres', jdbc.user: root, warehouse: 's3://warehouse/tables', io-impl: org.apache.iceberg.aws.s3.S3FileIO,"
                    + " client.region: us-east-1, s3.endpoint: '" + endpoint
                    + "', s3.path-style-access: true, s3.access-key-id: example-key, s3.secret-access-key: example-secret}";
            String flink =
                    "flink: {execution.checkpointing.dir: 's3://warehouse/checkpoints', execution.checkpointing.savepoint-dir: 's3://warehouse/savepoints',"
                            + " execution.checkpointing.data-inline-threshold: 0, execution.checkpointing.interval: 200 ms";
            Project project = new Project(folder).table(feed.settings(), catalog, flink + "}");
            feed.send(200);
            Matcher savepoint = Pattern.compile("s3://warehouse/savepoints/savepoint-[\\w-]+")
                    .matcher(annals("run", "--until-caught-up").succeeded().err());
            assertThat(savepoint.find()).isTrue();

            Step.LoadChanges load = new Step.LoadChanges(feed.story.changes(50));
            try (Tables tables = project.tables()) {
                SupportsPrefixOperations store =
                        (SupportsPrefixOperations) tables.journal().io();
                for (int half = 0; half < 2; half++) {
                    try (OutputStream out = store.newOutputFile("s3://warehouse/in/day " + half + "/part.jsonl")
                            .create()) {
                        out.write(load.facts().subList(25 * half, 25 * half + 25).stream()
                                .map(fact -> fact.json(feed.shape))
                                .collect(joining("\n"))
                                .getBytes(UTF_8));
                    }
                }
                annals("load", "s3://warehouse/in/*/*.jsonl").ended(0, "50 read");
                annals("load", "s3://warehouse/in/none.csv").ended(2, "does not exist");
                feed.model.apply(load);

                project.table(
                        feed.settings(),
                        catalog,
                        flink + ", execution.state-recovery.path: '" + savepoint.group() + "'}");
                Process job = servers.start("job", Processes.annals(folder, "run", Project.FILE));
                feed.send(200);
                Rig.await("the commit", () -> project.committed() == feed.sent());
                assertThat(store.listPrefix("s3://warehouse/checkpoints/"))
                        .anyMatch(file -> file.location().contains("/shared/"));
                Processes.kill(job);
            }
            assertThat(servers.log("job")).content().doesNotContain("building state from the tables");
            feed.assertKept(project);
        }
    }

    @Test
    void vendedCredentialsExpireDuringARunInAStoreThatNeitherListsNorDeletes() throws Exception {
        try (Servers servers = new Servers("vended")) {
            Map<String, String> storage = Storage.start(servers, folder);
            try (StoreGate store =
                    new StoreGate(URI.create(storage.get("S3_ENDPOINT")).getPort())) {
                HttpServer catalog = vending(storage.get("CATALOG_URI"), store);
                try {
                    withVendedCredentials(
                            store,
                            new Project(folder)
                                    .table(
                                            feed.settings() + ", properties: {annals.max-snapshots: 3}",
                                            "catalog: {type: rest, uri: 'http://127.0.0.1:"
                                                    + catalog.getAddress().getPort()
                                                    + "', client.region: us-east-1, s3.path-style-access: true,"
                                                    + " s3.endpoint: '"
                                                    + store.credentials().get("s3.endpoint")
                                                    + "', s3.access-key-id: none, s3.secret-access-key: none-at-all}",
                                            "flink: {execution.checkpointing.interval: 200 ms, restart-strategy.type: none, annals.max-in-process-rows: 0}"));
                } finally {
                    catalog.stop(0);
                }
            }
        }
    }

    private void withVendedCredentials(StoreGate store, Project project) {
        try (Project.Running job = project.start("run")) {
            job.await("the first keys to have expired", () -> {
                feed.send(10);
                return store.used.size() > 3
                        && Collections.max(store.used) > Collections.min(store.used) + StoreGate.LIFE + 3;
            });
            feed.apply(new Step.LoadChanges(feed.story.changes(50)), project);
            job.await("the commit", () -> project.committed() == feed.sent());
            job.stop().succeeded();
        }
        feed.assertKept(project);
        assertThat(project.<String>look(tables -> new String(
                        SerializationUtils.serialize(new ArrayList<>(List.of(
                                tables.snapshot().target(),
                                tables.snapshot().scanJournal(),
                                tables.snapshot().scanHistory()))),
                        ISO_8859_1)))
                .doesNotContain("vended-");

        project.annals("maintain").succeeded();
        project.annals("erase", "--key", "id=1", "--yes")
                .ended(0, "the store did not delete, such as s3://warehouse/shop/items", "which cannot be listed");
        feed.model.apply(new Step.Erase(1));
        assertThat(project.history()).isEqualTo(feed.model.history());
        migrateAndDrop(project);
        assertThat(store.forbidden).hasPositiveValue();
        assertThat(store.expired).hasValue(0);
    }

    /** A REST catalog is sent a commit's changes and not its metadata, so it must be told of the new schema too. */
    private void migrateAndDrop(Project project) {
        project.write(
                Project.FILE,
                Uncheck.get(() -> Files.readString(folder.resolve(Project.FILE)))
                        .replace("b: INT", "b: 'DECIMAL(12, 0)'")
                        .replace("shop.items: {", "shop.goods: {was: shop.items, partition-by: [b], "));
        project.annals("migrate", "--yes").ended(0, "renames the table", "converts b");
        feed.apply(new Step.LoadChanges(feed.story.changes(50)), project);
        assertThat(project.history()).isEqualTo(feed.model.history());

        project.annals("drop", "--table", "shop.goods", "--yes").succeeded();
        assertThat(project.committed()).isNegative();
    }

    @Test
    void azureOnAzurite() throws Exception {
        int port = EmbeddedKafka.freePort();
        String key = Base64.getEncoder().encodeToString("a key for this test".getBytes(UTF_8));
        try (Servers servers = new Servers("azure")) {
            Path node = Servers.TOOLS.resolve("node");
            ProcessBuilder azurite = new ProcessBuilder(
                    node + "/bin/node",
                    node + "/node_modules/azurite/dist/src/blob/main.js",
                    "--blobHost=127.0.0.1",
                    "--blobPort=" + port,
                    "--inMemoryPersistence",
                    "--skipApiVersionCheck",
                    "--disableTelemetry",
                    "--loose");
            azurite.environment().put("AZURITE_ACCOUNTS", "shop:" + key);
            servers.start("azurite", azurite);
            servers.await(
                    "Azurite", () -> Files.readString(servers.log("azurite")).contains("listens"));
            createContainer(port, key);
            Project project = new Project(folder)
                    .table(
                            feed.settings(),
                            "catalog: {type: jdbc, uri: 'jdbc:sqlite:" + folder.resolve("catalog.db")
                                    + "', warehouse: 'abfs://warehouse@shop.dfs.core.windows.net/',"
                                    + " io-impl: org.apache.iceberg.azure.adlsv2.ADLSFileIO, adls.connection-string.shop.dfs.core.windows.net: 'http://127.0.0.1:"
                                    + port + "/shop',"
                                    + " adls.auth.shared-key.account.name: shop, adls.auth.shared-key.account.key: '"
                                    + key + "'}");
            keepWithAddOn("azure", project);
            annals("erase", "--key", "id=1", "--yes").ended(0, "shop.items: erased id=1", "which cannot be listed");
        }
    }

    @Test
    void aHiveMetastore() throws Exception {
        int port = EmbeddedKafka.freePort();
        try (Servers servers = new Servers("hive")) {
            servers.start(
                    "metastore",
                    Servers.peer(
                                    "hive",
                                    "Metastore",
                                    "" + port,
                                    folder.resolve("hive").toString())
                            .directory(folder.toFile()));
            servers.await("the metastore", () -> {
                try (Socket unused = new Socket(InetAddress.getLoopbackAddress(), port)) {
                    return true;
                } catch (ConnectException e) {
                    return false;
                }
            });
            keepWithAddOn(
                    "hive",
                    new Project(folder)
                            .table(
                                    feed.settings(),
                                    "catalog: {type: hive, uri: 'thrift://127.0.0.1:" + port + "', warehouse: 'file://"
                                            + folder.resolve("hive/warehouse") + "'}",
                                    "flink: {restart-strategy.type: none}"));
            annals("erase", "--key", "id=1", "--yes").succeeded();
        }
    }

    /** No emulator of it can be installed here, so a server that has no objects shows that the client loads and asks. */
    @Test
    void googlesClientAsksItsStore() throws Exception {
        Set<String> asked = ConcurrentHashMap.newKeySet();
        HttpServer store = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        store.createContext("/", exchange -> {
            try (exchange) {
                asked.add(exchange.getRequestHeaders().getFirst("Authorization") + " "
                        + exchange.getRequestURI().getPath());
                exchange.sendResponseHeaders(403, -1);
            }
        });
        store.start();
        try {
            new Project(folder)
                    .table(
                            feed.settings(),
                            "catalog: {type: jdbc, uri: 'jdbc:sqlite:" + folder.resolve("catalog.db")
                                    + "', warehouse: 'gs://warehouse/', io-impl: org.apache.iceberg.gcp.gcs.GCSFileIO,"
                                    + " gcs.service.host: 'http://127.0.0.1:"
                                    + store.getAddress().getPort()
                                    + "', gcs.project-id: shop, gcs.oauth2.token: static-token}");
            addOn("gcs");
            annals(
                            "load",
                            new Project(folder)
                                    .write(
                                            "one.jsonl",
                                            feed.story.changes(1).get(0).json(feed.shape)))
                    .ended(1, "403");
            assertThat(asked)
                    .anyMatch(request -> request.startsWith("Bearer static-token /upload/storage/v1/b/warehouse/o"));
        } finally {
            store.stop(0);
        }
    }

    private void keepWithAddOn(String name, Project project) throws Exception {
        addOn(name);
        feed.send(200);
        annals("run", "--until-caught-up").succeeded();
        Step load = new Step.LoadChanges(feed.story.changes(50));
        Processes.run(Processes.annals(folder, feed.command(load, project))).succeeded();
        feed.model.apply(load);
        assertThat(annals("show", "--output", "json").succeeded().rows().stream()
                        .map(Model::row)
                        .sorted())
                .isEqualTo(feed.model.history());
    }

    private void addOn(String name) throws Exception {
        annals("check").ended(1, "Run 'annals add-on " + name + "'");
        Processes.run(Processes.annals(folder, "add-on", name)).ended(0, "is in");
    }

    private Outcome annals(String command, String... options) throws Exception {
        return Processes.run(Processes.annals(folder, ArrayUtils.insert(0, options, command, Project.FILE)));
    }

    private void createContainer(int port, String key) throws Exception {
        String date = DateTimeFormatter.RFC_1123_DATE_TIME.format(OffsetDateTime.now(ZoneOffset.UTC));
        String signed = "PUT" + "\n".repeat(12) + "x-ms-date:" + date
                + "\nx-ms-version:2021-08-06\n/shop/shop/warehouse\nrestype:container";
        String signature = Base64.getEncoder()
                .encodeToString(new HmacUtils(
                                HmacAlgorithms.HMAC_SHA_256, Base64.getDecoder().decode(key))
                        .hmac(signed));
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + port + "/shop/warehouse?restype=container"))
                .version(HttpClient.Version.HTTP_1_1)
                .headers(
                        "x-ms-date", date, "x-ms-version", "2021-08-06", "Authorization", "SharedKey shop:" + signature)
                .PUT(HttpRequest.BodyPublishers.noBody())
                .build();
        assertThat(HttpClient.newHttpClient()
                        .send(request, HttpResponse.BodyHandlers.discarding())
                        .statusCode())
                .isEqualTo(201);
    }

    /** Passes requests on to a REST catalog, and adds credentials to each table that it answers with. */
    private static HttpServer vending(String catalog, StoreGate store) throws IOException {
        HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        HttpServer gate = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        gate.createContext("/", exchange -> {
            try (exchange) {
                HttpResponse<String> answer = http.sendAsync(
                                HttpRequest.newBuilder(URI.create(catalog + exchange.getRequestURI()))
                                        .header("Content-Type", "application/json")
                                        .method(
                                                exchange.getRequestMethod(),
                                                HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody()
                                                        .readAllBytes()))
                                        .build(),
                                HttpResponse.BodyHandlers.ofString())
                        .join();
                byte[] body = (answer.body().contains("\"metadata-location\"")
                                ? Json.write(Json.read(answer.body(), ObjectNode.class)
                                        .putPOJO("config", store.credentials()))
                                : answer.body())
                        .getBytes(UTF_8);
                exchange.sendResponseHeaders(answer.statusCode(), body.length == 0 ? -1 : body.length);
                exchange.getResponseBody().write(body);
            }
        });
        gate.start();
        return gate;
    }
}
