package io.annals.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.annals.core.problem.UnreachableException;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Iceberg's S3 client, with a role that may get, put and delete objects but not list them. S3 answers such a role with 403,
 * not 404, for an object that is missing.
 */
class UnlistedS3Test {
    @TempDir
    Path folder;

    private final Map<String, byte[]> objects = new ConcurrentHashMap<>();
    private volatile boolean revoked;
    private HttpServer store;
    private Project project;

    @BeforeEach
    void start() throws IOException {
        store = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        store.createContext("/", this::answer);
        store.start();
        project = new Project(folder)
                .table(
                        "columns: {id: INT, v: STRING}, key: [id], time: at, properties: {format-version: 3}",
                        "catalog: {type: jdbc, uri: 'jdbc:sqlite:" + folder.resolve("catalog.db")
                                + "', warehouse: 's3://warehouse/', io-impl: org.apache.iceberg.aws.s3.S3FileIO,"
                                + " client.region: us-east-1, s3.endpoint: 'http://127.0.0.1:"
                                + store.getAddress().getPort()
                                + "', s3.path-style-access: true, s3.access-key-id: key, s3.secret-access-key: secret-key}");
        load("1,a,2024-01-01", "2,a,2024-01-01");
    }

    @AfterEach
    void stop() {
        store.stop(0);
    }

    @Test
    void aMissingObjectCountsAsMissingButARevokedRoleDoesNot() {
        try (Tables tables = project.tables()) {
            assertThat(tables.writers().isRequested()).isFalse();

            load("1,b,2024-01-02");
            assertThat(project.annals("erase", "--key", "id=2", "--yes")
                            .ended(0, "which cannot be listed")
                            .err())
                    .doesNotContain("did not delete");
            assertThat(project.brief())
                    .containsExactly("1 a 2024-01-01 2024-01-02 false", "1 b 2024-01-02 9999-12-31 true");

            // The erasure has deleted the files that these tables were opened with.
            assertThat(tables.writers().isRequested()).isFalse();

            revoked = true;
            assertThatThrownBy(() -> tables.writers().isRequested()).isInstanceOf(UnreachableException.class);
        }
    }

    private void load(String... rows) {
        project.annals("load", project.write("a.csv", "id,v,at", String.join("\n", rows)))
                .succeeded();
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String key = exchange.getRequestURI().getPath();
            String method = exchange.getRequestMethod();
            String body = new String(exchange.getRequestBody().readAllBytes(), ISO_8859_1);
            byte[] object = objects.get(key);
            // A catalog that is a server would still hand over the table's metadata.
            if ((revoked && !key.endsWith(".metadata.json")) || (object == null && method.matches("GET|HEAD"))) {
                exchange.sendResponseHeaders(403, -1);
            } else if (method.equals("PUT")) {
                objects.put(key, unchunked(body));
                exchange.sendResponseHeaders(200, -1);
            } else if (method.equals("HEAD")) {
                exchange.getResponseHeaders().set("Content-Length", "" + object.length);
                exchange.sendResponseHeaders(200, -1);
            } else if (method.equals("GET")) {
                String range = exchange.getRequestHeaders().getFirst("Range");
                int from = Integer.parseInt(range.replaceAll("bytes=|-.*", ""));
                exchange.sendResponseHeaders(206, object.length - from);
                exchange.getResponseBody().write(object, from, object.length - from);
            } else if (method.equals("DELETE")) {
                objects.remove(key);
                exchange.sendResponseHeaders(204, -1);
            } else {
                objects.keySet().removeIf(each -> body.contains(each.replace("/warehouse/", "<Key>") + "</Key>"));
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write("<DeleteResult/>".getBytes(ISO_8859_1));
            }
        }
    }

    /** Over plain HTTP, the client sends an object as signed chunks: each is "SIZE;signature", its bytes, and line breaks. */
    private static byte[] unchunked(String body) {
        StringBuilder content = new StringBuilder();
        for (int at = 0; body.charAt(at) != '0'; ) {
            int size = Integer.parseInt(body.substring(at, body.indexOf(';', at)), 16);
            int start = body.indexOf("\r\n", at) + 2;
            content.append(body, start, start + size);
            at = start + size + 2;
        }
        return content.toString().getBytes(ISO_8859_1);
    }
}
