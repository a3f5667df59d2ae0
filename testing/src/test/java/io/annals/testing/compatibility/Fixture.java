package io.annals.testing.compatibility;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.Json;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * A warehouse and a savepoint as some release wrote them, with the steps that made them. The savepoint holds a commit
 * that had not landed yet. A folder has {@code warehouse}, {@code savepoint} and {@code steps.json}.
 */
final class Fixture {
    static final Path ALL = Path.of("src/test/resources/fixtures");
    static final Shape SHAPE = new Shape("absent", false, false, true, false, false);

    /** One step, by the name of its class. */
    record Recorded(String kind, JsonNode step) {}

    private Fixture() {}

    /** A feed whose topic has the name that the fixture's state knows. */
    static Feed feed(String name) {
        Rig.kafka().createTopic("fixture-" + name, 3);
        return new Feed(new Random(Story.seed("fixture " + name)), SHAPE, 6, 400, Rig.kafka(), "fixture-" + name);
    }

    static Project project(Path folder, Feed feed, String flink) {
        String catalog = Json.write(Map.of(
                "type",
                "jdbc",
                "uri",
                "jdbc:sqlite:" + folder.resolve("warehouse/catalog.db"),
                "warehouse",
                "fixture:/warehouse",
                "io-impl",
                MovableFileIO.class.getName(),
                "folder",
                folder.toString()));
        return new Project(folder)
                .table(
                        feed.settings() + ", names: {version-id: version_id}",
                        "catalog: " + catalog,
                        "flink: {" + flink + "}");
    }

    static List<Step> steps(Path folder) throws IOException, ClassNotFoundException {
        List<Step> steps = new ArrayList<>();
        for (Recorded each : Json.read(Files.readString(folder.resolve("steps.json")), Recorded[].class)) {
            steps.add((Step) Json.read(each.step.toString(), Class.forName(Step.class.getName() + "$" + each.kind)));
        }
        return steps;
    }

    static void writeSteps(Path folder, List<Step> steps) throws IOException {
        Files.writeString(
                folder.resolve("steps.json"),
                Json.write(steps.stream()
                        .map(step -> new Recorded(
                                step.getClass().getSimpleName(), Json.read(Json.write(step), JsonNode.class)))
                        .toList()));
    }
}
