package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.annals.core.Json;
import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The cases in the resources: each is a pipeline file, its input, and steps with what they must print. */
class CasesIT {
    private static final Path CASES = Path.of("src/test/resources/cases");

    @TempDir
    Path folder;

    static Stream<String> all() {
        return Stream.of(CASES.toFile().list()).sorted();
    }

    static Stream<String> ofChanges() {
        return all().filter(name -> name.startsWith("changes-") || name.startsWith("debezium-"));
    }

    @ParameterizedTest
    @MethodSource("all")
    void fromFiles(String name) throws IOException {
        Project project = copy(name);
        for (JsonNode step : steps()) {
            check(step, project.call(arguments(step)));
        }
    }

    @ParameterizedTest
    @Tag("slow")
    @MethodSource("ofChanges")
    void throughKafka(String name) throws IOException {
        Project project = copy(name);
        String topic = Rig.topic(1);
        project.write(
                Project.FILE,
                Files.readString(folder.resolve(Project.FILE)),
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}",
                "defaults: {topic: " + topic + "}");
        for (JsonNode step : steps()) {
            String[] arguments = arguments(step);
            if (arguments[0].equals("load")) {
                Rig.kafka().send(topic, Files.readAllLines(folder.resolve(arguments[2])));
                project.catchUp();
            } else {
                check(step, project.call(arguments));
            }
        }
        assertThat(project.show("--rejects")).isEmpty();
    }

    private Project copy(String name) throws IOException {
        FileUtils.copyDirectory(CASES.resolve(name).toFile(), folder.toFile());
        return new Project(folder);
    }

    private JsonNode steps() throws IOException {
        return Json.read(Files.readString(folder.resolve("steps.json")), JsonNode.class);
    }

    private static String[] arguments(JsonNode step) {
        return step.get("args").valueStream().map(JsonNode::asText).toArray(String[]::new);
    }

    private void check(JsonNode step, Outcome outcome) throws IOException {
        outcome.ended(
                step.path("exit").asInt(),
                step.path("says").valueStream().map(JsonNode::asText).toArray(String[]::new));
        if (step.has("rows")) {
            List<JsonNode> expected = Outcome.parse(
                    Files.readString(folder.resolve(step.get("rows").asText())));
            List<JsonNode> actual = outcome.rows();
            if (step.path("subset").asBoolean()) {
                List<String> fields =
                        expected.get(0).propertyStream().map(Map.Entry::getKey).toList();
                actual.forEach(row -> ((ObjectNode) row).retain(fields));
            }
            Comparator<JsonNode> values = (a, b) -> a.isNumber() && b.isNumber()
                    ? a.decimalValue().compareTo(b.decimalValue())
                    : a.equals(b) || isSameTime(a.asText(), b.asText()) ? 0 : 1;
            assertThat(actual)
                    .usingElementComparator((a, b) -> a.equals(values, b) ? 0 : 1)
                    .containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    /** A case may leave out the zeros at the end of a time's decimals. */
    private static boolean isSameTime(String one, String other) {
        return one.matches("\\d{4}-.*T.*Z")
                && one.replaceFirst("(\\.\\d+?)0+Z", "$1Z").equals(other.replaceFirst("(\\.\\d+?)0+Z", "$1Z"));
    }
}
