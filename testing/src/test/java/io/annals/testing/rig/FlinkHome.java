package io.annals.testing.rig;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** A Flink distribution laid out as docker/Dockerfile lays it out, and the processes of a cluster run from it. */
public final class FlinkHome {
    public final int restPort = EmbeddedKafka.freePort();
    public final List<Integer> metricsPorts = new ArrayList<>();

    private final Servers servers;
    private final Path home;
    private final Map<String, String> environment;
    private final Map<String, String> settings = new HashMap<>();

    /** The release that Annals is built against. */
    public FlinkHome(Servers servers, Path folder, Map<String, String> environment) throws IOException {
        this(servers, folder, environment, "2.1");
    }

    public FlinkHome(Servers servers, Path folder, Map<String, String> environment, String release) throws IOException {
        this.servers = servers;
        this.home = folder.resolve("flink");
        this.environment = environment;
        FileUtils.copyDirectory(
                Servers.TOOLS.resolve("flink-" + release + "/pyflink").toFile(), home.toFile());
        Files.createDirectories(home.resolve("log"));
        Stream.of(home.resolve("bin").toFile().listFiles()).forEach(script -> script.setExecutable(true));
        Matcher copy = Pattern.compile("(?m)^COPY (\\S+) /opt/flink/(\\S+)")
                .matcher(Files.readString(Rig.root().resolve("docker/Dockerfile")));
        while (copy.find()) {
            File from = Rig.root().resolve(copy.group(1)).toFile();
            if (from.isDirectory()) {
                FileUtils.copyDirectory(from, home.resolve(copy.group(2)).toFile());
            } else {
                FileUtils.copyFile(from, home.resolve(copy.group(2)).toFile());
            }
        }
        Stream.of(
                        "jobmanager.rpc.address",
                        "jobmanager.bind-host",
                        "taskmanager.host",
                        "taskmanager.bind-host",
                        "rest.address",
                        "rest.bind-address")
                .forEach(name -> settings.put(name, "127.0.0.1"));
        settings.putAll(Map.of(
                "rest.port",
                "" + restPort,
                "jobmanager.rpc.port",
                "" + EmbeddedKafka.freePort(),
                "taskmanager.numberOfTaskSlots",
                "2",
                "heartbeat.interval",
                "1s",
                "heartbeat.timeout",
                "30s",
                "io.tmp.dirs",
                Files.createDirectories(folder.resolve("tmp")).toString(),
                "execution.checkpointing.dir",
                "file://" + folder.resolve("checkpoints"),
                "execution.checkpointing.savepoint-dir",
                "file://" + folder.resolve("savepoints"),
                "execution.checkpointing.interval",
                "500 ms",
                "metrics.reporter.prometheus.factory.class",
                "org.apache.flink.metrics.prometheus.PrometheusReporterFactory"));
        settings.put("web.upload.dir", folder.resolve("uploads").toString());
        settings.put("jobmanager.memory.process.size", "1600m");
        settings.put("taskmanager.memory.process.size", "1728m");
    }

    public Path jar() {
        return home.resolve("usrlib/annals.jar");
    }

    public Path lib() {
        return home.resolve("lib");
    }

    /** Settings for the processes that start from now on. */
    public Map<String, String> settings() {
        return settings;
    }

    public Process start(String script, String... arguments) throws IOException {
        metricsPorts.add(EmbeddedKafka.freePort());
        String metrics = "metrics.reporter.prometheus.port=" + metricsPorts.get(metricsPorts.size() - 1);
        return servers.start(
                script + "-" + restPort + "-" + metricsPorts.size(),
                command(List.of(script + ".sh", "start-foreground"), List.of("-D", metrics), arguments));
    }

    /** {@code flink run} with Flink's options, and then Annals' arguments. */
    public Outcome run(List<String> options, String... arguments) throws IOException, InterruptedException {
        List<String> more = new ArrayList<>(options);
        more.add(jar().toString());
        return Processes.run(command(List.of("flink", "run"), more, arguments));
    }

    /** Stops the running job with a savepoint, and returns its path. */
    public String stop() {
        return stop("");
    }

    /** The same for the job that has some text in its name. */
    public String stop(String name) {
        String job = "/jobs/" + runningJob(name);
        String request = job + "/savepoints/"
                + post(job + "/stop", "{}").get("request-id").asText();
        Supplier<JsonNode> answer = () -> Json.read(Servers.get(restPort, request), JsonNode.class);
        AtomicReference<JsonNode> outcome = new AtomicReference<>();
        // In application mode the cluster ends once this answer has been read, so it is read only once.
        Rig.await(
                "the savepoint",
                () -> outcome.updateAndGet(last -> answer.get().path("operation"))
                        .isObject());
        assertThat(outcome.get().has("location")).as("%s", outcome).isTrue();
        return outcome.get().get("location").asText();
    }

    /** Uploads a jar and runs it with no arguments, as a managed service does. */
    public void submit(Path jar, String savepoint) throws IOException {
        Path uploads = Files.createDirectories(Path.of(settings.get("web.upload.dir"), "flink-web-upload"));
        Files.copy(jar, uploads.resolve("application.jar"));
        post("/jars/application.jar/run", Json.write(Map.of("savepointPath", savepoint)));
    }

    /** The release that answers at the REST port. */
    public String version() {
        return Json.read(Servers.get(restPort, "/config"), JsonNode.class)
                .get("flink-version")
                .asText();
    }

    private JsonNode post(String path, String body) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + restPort + path))
                .POST(HttpRequest.BodyPublishers.ofString(body))
                .build();
        HttpResponse<String> response = HttpClient.newHttpClient()
                .sendAsync(request, HttpResponse.BodyHandlers.ofString())
                .join();
        assertThat(response.statusCode()).as(response.body()).isLessThan(300);
        return Json.read(response.body(), JsonNode.class);
    }

    /** Flink's numRestarts of the running job. Its web server fetches metrics only once it has been asked. */
    public long restarts() {
        Supplier<JsonNode> metric = () -> Json.read(
                Servers.get(restPort, "/jobs/" + runningJob("") + "/metrics?get=numRestarts"), JsonNode.class);
        Rig.await("the metric", () -> !metric.get().isEmpty());
        return metric.get().get(0).get("value").asLong();
    }

    private String runningJob(String name) {
        return Json.read(Servers.get(restPort, "/jobs/overview"), JsonNode.class)
                .get("jobs")
                .valueStream()
                .filter(each -> each.get("state").asText().equals("RUNNING"))
                .filter(each -> each.get("name").asText().contains(name))
                .findAny()
                .orElseThrow()
                .get("jid")
                .asText();
    }

    public void awaitSlots(int slots) {
        Rig.await(
                slots + " slots",
                () -> requireNonNullElse(Servers.get(restPort, "/overview"), "").contains("\"slots-total\":" + slots));
    }

    private ProcessBuilder command(List<String> script, List<String> options, String... arguments) {
        List<String> command = new ArrayList<>(script);
        command.set(0, home.resolve("bin").resolve(script.get(0)).toString());
        settings.forEach((name, value) -> command.addAll(List.of("-D", name + "=" + value)));
        command.addAll(options);
        command.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
        builder.environment().putAll(environment);
        builder.environment().putIfAbsent("JAVA_TOOL_OPTIONS", Processes.QUICK_COMPILER);
        return builder;
    }
}
