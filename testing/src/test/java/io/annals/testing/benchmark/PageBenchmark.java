package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.PageClient;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import java.io.BufferedReader;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** The web page on the table of 'run', against the same on a table of 1,000 events. */
record PageBenchmark(Bench bench) {
    private static final int SMALL_EVENTS = 1000;
    private static final int SMALL_KEYS = SMALL_EVENTS / (Bench.EVENTS / Bench.KEYS);
    private static final int REQUESTS = 100;
    private static final String ROWS = "/rows?table=shop.customers";

    /** The process of 'annals ui', and a client of it. */
    private record Served(Process process, PageClient client) implements AutoCloseable {
        double rows() throws Exception {
            return seconds(ROWS, "Rows 1 to 50");
        }

        double key(int id) throws Exception {
            return seconds("/key?table=shop.customers&key.id=" + id, "id=\"today\"");
        }

        double seconds(String address, String expected) throws Exception {
            long start = System.nanoTime();
            String page = client.get(address).body();
            double seconds = (System.nanoTime() - start) / 1e9;
            assertThat(page).contains(expected);
            return seconds;
        }

        double cpuSeconds() {
            return process.info().totalCpuDuration().orElseThrow().toMillis() / 1000.0;
        }

        /** The bytes of the objects that a full collection leaves. */
        long liveHeap() throws Exception {
            String jcmd =
                    Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
            String[] words = Processes.run(new ProcessBuilder(jcmd, Long.toString(process.pid()), "GC.class_histogram"))
                    .out()
                    .strip()
                    .split("\\s+", -1);
            return Long.parseLong(words[words.length - 1]);
        }

        @Override
        public void close() {
            Processes.kill(process);
        }
    }

    /** The second table has the same events in ten commits, and so has deletes and more files. */
    void run(Project large, Project often) throws Exception {
        Project small =
                bench.project("page", bench.topic("page", out -> new Events(SMALL_KEYS).emit(SMALL_EVENTS, 0, out)));
        Bench.time(bench.annals(small, "6g", "run", "--until-caught-up"));
        try (Served onLarge = serve(large);
                Served onOften = serve(often);
                Served onSmall = serve(small)) {
            Random random = new Random(1);
            Bench.Timed[] pages = {
                onSmall::rows,
                onLarge::rows,
                onOften::rows,
                () -> onSmall.key(random.nextInt(SMALL_KEYS)),
                () -> onLarge.key(random.nextInt(Bench.KEYS)),
                () -> onOften.key(random.nextInt(Bench.KEYS))
            };
            report("the first requests after a start", Bench.inTurns(1, pages));
            report("the next " + REQUESTS, Bench.inTurns(REQUESTS, pages));
            report(10 * REQUESTS + " more", Bench.inTurns(10 * REQUESTS, pages));
            download(onLarge, Bench.versions(large));
            abandon(onLarge);
        }
    }

    private Served serve(Project project) throws Exception {
        Path output = project.folder().resolve("page-output");
        Process process = Processes.start(bench.annals(project, "6g", "ui"), output);
        return new Served(process, new PageClient(() -> Files.readString(output)));
    }

    private static void report(String which, double[] seconds) {
        for (int small : List.of(0, 3)) {
            Bench.report(
                    "page, %s: %s takes %.0f ms, %.2f times as long as on 1,000 events; after ten commits, %.2f times",
                    which,
                    small == 0 ? "the first page of rows" : "a key's page",
                    1000 * seconds[small + 1],
                    seconds[small + 1] / seconds[small],
                    seconds[small + 2] / seconds[small]);
        }
    }

    private static void download(Served page, long versions) throws Exception {
        List<Long> heap = new ArrayList<>();
        long rows = -1;
        try (BufferedReader csv = page.client.download(ROWS + "&as-of=&download=rows")) {
            while (csv.readLine() != null) {
                if (++rows % (versions / 10) == versions / 20) {
                    heap.add(page.liveHeap());
                }
            }
        }
        assertThat(rows).isEqualTo(versions);
        Bench.report(
                "page: during a download of %,d versions, the live heap is at most %.2f times what it is at the first twentieth (%,d MB)",
                versions, (double) Collections.max(heap) / heap.get(0), heap.get(0) >> 20);
    }

    /** The query replays the whole journal before it has a row. */
    private static void abandon(Served page) throws Exception {
        String slow = ROWS + "&known-at=now";
        double start = page.cpuSeconds();
        double seconds = page.seconds(slow, "Rows 1 to 50");
        double whole = page.cpuSeconds() - start;
        for (String address : List.of(slow, slow + "&download=rows")) {
            Socket request = page.client.send(address);
            try (request) {
                Thread.sleep((long) (1000 * seconds / 4));
            }
            start = page.cpuSeconds();
            Thread.sleep((long) (1000 * seconds));
            Bench.report(
                    "page: abandoned after a quarter of its %.1f s, %s takes a further %.0f%% of its CPU time",
                    seconds,
                    address.equals(slow) ? "a slow view" : "its download",
                    100 * (page.cpuSeconds() - start) / whole);
        }
    }
}
