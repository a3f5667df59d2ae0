package io.annals.testing.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.dist.EmbeddedKafka;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Manual;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real Prometheus scrapes an embedded run, with the rules and the dashboard of {@code docker/monitoring}. */
@Tag("interop")
class MonitoringIT {
    private static final Path MONITORING = Rig.root().resolve("docker/monitoring");

    private final int port = EmbeddedKafka.freePort();

    @Test
    void everyMetricThatTheyNameIsServedAndRejectsRaiseTheirAlert(@TempDir Path folder) throws Exception {
        int metrics = EmbeddedKafka.freePort();
        Feed feed = new Feed(new Random(Story.seed("monitoring")), Shape.PLAIN, 10, 10);
        Project project = new Project(folder)
                .table(
                        feed.settings() + ", max-delay: 1h",
                        Manual.block("metrics", "yaml", "prometheus").replace("9249", "" + metrics));
        String rules = Files.readString(MONITORING.resolve("alerts.yml"));
        String dashboard = Files.readString(MONITORING.resolve("dashboard.json"));
        project.write("alerts.yml", rules);
        project.write(
                "prometheus.yml",
                Files.readString(MONITORING.resolve("prometheus.yml"))
                        .replace("15s", "1s")
                        .replace("jobmanager:9249, taskmanager:9249", "127.0.0.1:" + metrics));
        feed.send(50);

        try (Servers servers = new Servers("monitoring")) {
            servers.start("job", Processes.annals(folder, "run", Project.FILE));
            servers.start(
                    "prometheus",
                    new ProcessBuilder(
                                    Servers.TOOLS
                                            .resolve("programs/bin/prometheus")
                                            .toString(),
                                    "--web.listen-address=127.0.0.1:" + port)
                            .directory(folder.toFile()));
            Rig.await(
                    "a commit",
                    () -> !query("flink_taskmanager_job_task_operator_annals_table_commits > 0")
                            .isEmpty());

            // The table stays an hour behind the clock.
            Rig.await(
                    "the alert",
                    () -> !query("ALERTS{alertname='AnnalsNotComplete', table='shop_items', alertstate='firing'}")
                            .isEmpty());
            assertThat(Pattern.compile("flink_\\w+")
                            .matcher(rules + dashboard)
                            .results()
                            .map(MatchResult::group)
                            .distinct())
                    .hasSizeGreaterThan(15)
                    .allSatisfy(metric -> assertThat(query(metric)).as(metric).isNotEmpty());
            assertThat(Json.read(dashboard, JsonNode.class).findValuesAsText("expr"))
                    .isNotEmpty()
                    .allSatisfy(expression -> assertThat(query(expression.replace("$table", "shop_items")))
                            .as(expression)
                            .isNotEmpty());
            assertThat(Json.read(Servers.get(port, "/api/v1/rules"), JsonNode.class)
                            .findValuesAsText("health"))
                    .hasSize(StringUtils.countMatches(rules, "- alert:"))
                    .containsOnly("ok");

            Rig.kafka().send(feed.topic, List.of("not JSON"));
            Rig.await(
                    "the alert",
                    () -> !query("ALERTS{alertname='AnnalsRejects', table='shop_items', alertstate='firing'}")
                            .isEmpty());
            assertThat(
                            query(
                                    "ALERTS{alertname!~'AnnalsRejects|AnnalsDrift|AnnalsTablePaused|AnnalsNotComplete|AnnalsChangedAfterComplete'}"))
                    .isEmpty();

            // A command's own Flink finds the port taken.
            Processes.run(Processes.annals(folder, "verify", Project.FILE)).succeeded();
        }
    }

    private List<JsonNode> query(String expression) {
        String answer = Servers.get(port, "/api/v1/query?query=" + URLEncoder.encode(expression, UTF_8));
        return answer == null
                ? List.of()
                : Json.read(answer, JsonNode.class)
                        .at("/data/result")
                        .valueStream()
                        .toList();
    }
}
