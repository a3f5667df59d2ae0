package io.annals.testing.operating;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.PageClient;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Shell;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.iceberg.DataFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The web page over plain HTTP: who may ask, what it says when things go wrong, and its advice. {@code PageIT} has it in a browser. */
class PageServerIT {
    private static final String ITEMS = "columns: {id: INT, v: INT}, key: [id], time: at";
    private static final String ROWS = "/rows?table=shop.items";

    @TempDir
    Path folder;

    private Project project;
    private Project.Running server;
    private PageClient page;

    @BeforeEach
    void createProject() {
        project = new Project(folder).table(ITEMS);
    }

    @AfterEach
    void stop() {
        HookedCatalog.unhook(folder.toString());
        server.stop().succeeded();
    }

    @Test
    void onlyWhoHasTheTokenAndNamesThisMachineIsAnswered() throws Exception {
        load("1,42424,2024-01-01");
        serve();
        String host = "Host: " + page.printed().getAuthority();
        String cookie = page.get("/").headers().firstValue("Set-Cookie").orElseThrow();

        assertThat(cookie).contains("HttpOnly", "SameSite=Lax");
        for (String address : List.of(
                "/", ROWS, ROWS + "&download=rows", "/page.css", "/nothing", ROWS + "&token=", ROWS + "&token=0")) {
            assertThat(answer("GET " + address, host))
                    .startsWith("HTTP/1.1 401")
                    .doesNotContain("42424");
        }
        String given = "Cookie: " + StringUtils.substringBefore(cookie, ";");
        assertThat(answer("GET " + ROWS, host, given + "0")).startsWith("HTTP/1.1 401");
        assertThat(answer("GET " + ROWS, host, given))
                .startsWith("HTTP/1.1 200")
                .contains("42424", "Content-Security-Policy: default-src 'none';", "Cache-Control: no-store")
                .doesNotContain("unsafe");
        assertThat(answer("GET " + ROWS, "Host: localhost:1", given)).startsWith("HTTP/1.1 200");
        for (String other : List.of("example.test", "localhost.example.test", "127.0.0.1.example.test:80")) {
            assertThat(answer("GET " + ROWS, "Host: " + other, given)).startsWith("HTTP/1.1 403");
        }
        assertThat(answer("POST " + ROWS, host, given, "Content-Length: 0")).startsWith("HTTP/1.1 405");
        assertThat(answer("GET /rows?table=%zz", host, given))
                .startsWith("HTTP/1.1 400")
                .contains("Content-Security-Policy");
        assertThat(page.get(ROWS).body())
                .doesNotContain(StringUtils.substringAfter(page.printed().getQuery(), "="));
        assertThatThrownBy(() -> new Socket(
                                InetAddress.getByAddress(new byte[] {127, 0, 0, 2}),
                                page.printed().getPort())
                        .close())
                .isInstanceOf(ConnectException.class);
        project.annals("ui", "--port", "" + page.printed().getPort()).ended(1, "Cannot listen", "another --port");
    }

    @Test
    void anUnreachableCatalogIsNamedWithoutItsPasswordAndThePageFollowsTheFile() throws Exception {
        load("1,1,2024-01-01");
        project.table(
                ITEMS,
                "catalog: {type: jdbc, warehouse: '" + folder
                        + "', uri: 'jdbc:nosuch://127.0.0.1/x?password=hunter22'}");
        serve();

        for (String address : List.of("/", ROWS, "/log", ROWS + "&download=rows")) {
            HttpResponse<String> answer = page.get(address);
            assertThat(answer.body())
                    .contains("The catalog cannot be opened", "password=***")
                    .doesNotContain("hunter22");
            assertThat(answer.headers().firstValue("Content-Disposition")).isEmpty();
        }
        assertThat(page.get(ROWS + "&download=rows").statusCode()).isEqualTo(503);
        project.table(ITEMS);
        assertThat(page.get(ROWS).body()).contains("1 row");
    }

    @Test
    void aSlowQuerySaysSoAndStopsWhenItsRequestIsAbandoned() throws Exception {
        load("1,42424,2024-01-01");
        project.table(ITEMS, HookedCatalog.yaml(folder, folder.toString()));
        serve();
        Semaphore waiting = new Semaphore(0);
        Semaphore stopped = new Semaphore(0);
        CountDownLatch release = new CountDownLatch(1);
        HookedCatalog.hook(folder.toString(), new HookedCatalog.Hook() {
            @Override
            public void around(HookedCatalog.Attempt attempt) {
                throw new AssertionError("The page has committed");
            }

            @Override
            public void opening() {
                try {
                    waiting.release();
                    release.await();
                } catch (InterruptedException e) {
                    stopped.release();
                    throw new CancellationException();
                }
            }
        });

        for (String address : List.of(ROWS, ROWS + "&download=rows")) {
            Socket request = page.send(address);
            try (request) {
                Rig.await("the query to start", waiting::tryAcquire);
            }
            Rig.await("the query to stop", stopped::tryAcquire);
        }
        try (BufferedReader patient = page.download(ROWS)) {
            assertThat(patient.lines().anyMatch(line -> line.contains("This is taking a while")))
                    .isTrue();
            release.countDown();
            assertThat(patient.lines().collect(joining())).contains("42424");
        }
        assertThat(server.progress()).doesNotContain("Failed");
    }

    @Test
    void aDownloadThatFailsHalfwayDoesNotPassForWhole() throws Exception {
        project.table(
                ITEMS + ", properties: {write.parquet.row-group-size-bytes: '20000'}",
                "flink: {parallelism.default: 1}");
        load(IntStream.range(0, 60_000)
                .mapToObj(id -> id + "," + id * 7919 + ",2024-01-01")
                .collect(joining("\n")));
        DataFile file =
                project.look(tables -> tables.snapshot().scanHistory().files().get(0));
        try (RandomAccessFile damaged = new RandomAccessFile(file.location(), "rw")) {
            damaged.seek(file.splitOffsets().get(file.splitOffsets().size() - 2) + 100);
            damaged.write(new byte[50]);
        }
        serve();

        List<String> lines = new ArrayList<>();
        try (BufferedReader csv = page.download(ROWS + "&download=rows")) {
            assertThatThrownBy(() -> csv.lines().forEach(lines::add)).isInstanceOf(UncheckedIOException.class);
        }
        assertThat(lines).isNotEmpty();
        assertThat(server.progress()).contains("Failed");
    }

    @Test
    void theCommandsThatItAdvisesMendTheRejects() throws Exception {
        String topic = Rig.topic(1);
        String table = "columns: {id: INT, region: STRING, v: %s}, key: [region, id], time: at, topic: " + topic;
        project.table(table.formatted("INT"));
        Rig.kafka().send(topic, List.of("{\"region\": \"US\", \"id\": 9, \"v\": 5000000000, \"at\": \"2024-01-01\"}"));
        project.catchUp();
        project.write("it's new.csv", "region,id,v,at", "US,1,3000000000,2024-01-01");
        project.annals("load", "it's new.csv", "--on-bad-record", "reject").succeeded();
        project.write("a.csv", "region,id,v", "E U,1,1");
        project.write("b.csv", "region,id,v", "E U,2,x");
        project.annals(
                        "load",
                        "a.csv",
                        "b.csv",
                        "--extract",
                        "2024-02-01",
                        "--scope",
                        "region=E U",
                        "--on-bad-record",
                        "reject")
                .succeeded();
        serve();
        List<String> advised = commands(StringUtils.substringBetween(
                page.get("/rejects?table=shop.items").body(), "How to mend", "</section>"));

        project.table(table.formatted("BIGINT"));
        project.write("b.csv", "region,id,v", "E U,2,2");
        for (String command : advised) {
            project.call(Shell.arguments(command)).succeeded();
        }

        assertThat(page.get("/rejects?table=shop.items").body()).contains("No reject is open");
        assertThat(page.get("/rejects?table=shop.items&all=yes").body()).contains("5000000000", "b.csv:2");
        assertThat(project.show().stream().map(row -> row.get("v").asLong()))
                .containsExactly(1L, 2L, 3_000_000_000L, 5_000_000_000L);
    }

    @Test
    void itAdvisesAnEditInPlaceOnlyWhileThatCanUndoNoCorrection() throws Exception {
        project.write("jan.csv", "id,v,at", "1,999,2024-01-01", "2,x,2024-01-01");
        project.annals("load", "jan.csv", "--on-bad-record", "reject").succeeded();
        serve();
        String rejects = "/rejects?table=shop.items";

        assertThat(page.get(rejects).body()).contains("in place");
        project.annals("retract", "--key", "id=1", "--at", "2024-01-01").succeeded();
        assertThat(page.get(rejects).body()).contains("just those lines").doesNotContain("in place");
        project.write("feb.csv", "id,v,at", "3,x,2024-02-01");
        project.annals("load", "feb.csv", "--on-bad-record", "reject").succeeded();
        String both = page.get(rejects).body();
        assertThat(both).containsSubsequence("Load 1", "just those lines", "Load 2", "in place");
        project.write("feb.csv", "id,v,at", "3,3,2024-02-01");
        project.call(Shell.arguments(commands(both).get(1))).succeeded();
        assertThat(page.get(rejects).body()).contains("jan.csv").doesNotContain("feb.csv");
    }

    @Test
    void anAnswerThatIsEmptyOrPartialSaysWhy() throws Exception {
        String items = "shop.items: {columns: {id: STRING, v: %s}, key: [id], time: at, delete-when: {v: [0]}}";
        String other = ", shop.other: {columns: {id: INT}, key: [id], time: at}}";
        project.write(Project.FILE, "tables: {" + items.formatted("INT") + other);
        project.write(
                "a.csv",
                "id,v,at",
                "old,1,2020-01-01",
                "old,0,2021-01-01",
                "new,1,2024-01-01",
                "new,2,2099-01-01",
                "bad,x,2024-01-01");
        project.annals("load", "a.csv", "--table", "shop.items", "--on-bad-record", "reject")
                .succeeded();
        project.annals("expire", "--table", "shop.items", "--before", "2023-01-01", "--yes")
                .succeeded();
        serve();
        String key = "/key?table=shop.items&key.id=";

        assertThat(page.get(key + "old").body()).contains("no version", "ended by 2023-01-01T00:00:00Z have expired");
        assertThat(page.get(key + "bad").body()).contains("but it has records");
        assertThat(page.get(key + "new+").body()).contains("ends with a space");
        assertThat(page.get(key + "new&at=2023-06-01").body()).contains("had no version at 2023-06-01");
        assertThat(page.get(ROWS + "&known-at=2024-06-01").body()).contains("what had been recorded by then");
        assertThat(page.get(ROWS + "&key.code=new").body())
                .contains("not part of the key")
                .doesNotContain("<table");
        assertThat(page.get("/changes?table=shop.items").body()).contains("added");
        project.write(Project.FILE, "tables: {" + items.formatted("STRING") + other);
        assertThat(page.get("/").body()).contains("annals migrate", "shop.other");
    }

    @Test
    void aKeyOfAnyTypeLeadsToItsOwnPageAndItsCommand() throws Exception {
        project.table(
                "columns: {s: STRING, d: DATE, t: TIMESTAMP_LTZ(6), l: TIMESTAMP(3), n: 'DECIMAL(6, 2)', b: BYTES, m: STRING, v: INT},"
                        + " key: [s, d, t, l, n, b, m], time: at, mask: [m], time-zone: Asia/Tokyo",
                "mask-key: not-for-the-page");
        List<String> texts =
                List.of("", " a ", "$(exit 3) `x` 'b' \"c\" \\ !!", "a&b=c+d%20#e", "tab\tline\nend\u202e", "é日本");
        project.write(
                "keys.jsonl",
                texts.stream()
                        .map(text -> Json.write(Map.of(
                                "s",
                                text,
                                "d",
                                "2024-01-02",
                                "t",
                                "2024-01-02 03:04:05.678901",
                                "l",
                                "2024-01-02 03:04:05",
                                "n",
                                -1.5,
                                "b",
                                "AP8=",
                                "m",
                                "plain",
                                "v",
                                7000 + texts.indexOf(text),
                                "at",
                                "2024-01-01")))
                        .toArray(String[]::new));
        project.annals("load", "keys.jsonl").succeeded();
        serve();

        Set<String> links = new LinkedHashSet<>(
                matches("href=\"(/key[^\"]*key\\.s=[^\"]*)\"", page.get(ROWS).body()));
        List<JsonNode> rows = new ArrayList<>();
        for (String link : links) {
            String key = page.get(link).body();
            List<JsonNode> own = project.call(Shell.arguments(commands(key).get(0), "--output", "json"))
                    .succeeded()
                    .rows();
            assertThat(key)
                    .contains("1 version", ">" + own.get(0).get("v") + "<")
                    .doesNotContain("plain<", "not-for-the-page", "\u202e<");
            rows.addAll(own);
        }
        assertThat(rows).hasSameSizeAs(texts).isEqualTo(project.show());
    }

    private void load(String lines) {
        project.annals("load", project.write("items.csv", "id,v,at", lines)).succeeded();
    }

    private void serve() throws Exception {
        server = project.start("ui");
        page = new PageClient(server::output);
    }

    private String answer(String request, String... headers) throws IOException {
        try (Socket socket = page.sendLines(request, ArrayUtils.add(headers, "Connection: close"))) {
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    private static List<String> commands(String html) {
        return matches("<code>(.*?)</code>", html);
    }

    private static List<String> matches(String pattern, String html) {
        return Pattern.compile(pattern)
                .matcher(html)
                .results()
                .map(found -> StringEscapeUtils.unescapeHtml4(found.group(1)))
                .toList();
    }
}
