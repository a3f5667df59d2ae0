package io.annals.testing.interop;

import static java.util.stream.Collectors.joining;

import io.annals.core.Json;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;

/** The tables that {@link PageIT} looks at. */
final class PageShop {
    static final String MARKUP = "<script>document.title='run'</script><img src=x>&amp;";
    static final String FORMULA = "=HYPERLINK(\"x\")";
    static final String MARKUP_COLUMN = "<i>x</i>";
    static final int VERSIONS = 100_000;
    static final int COLUMNS = 200;

    private static final String PIPELINE = """
            mask-key: not-for-the-page
            kafka: {bootstrap.servers: '%s'}
            tables:
              shop.customers:
                columns: {id: INT, name: STRING, tier: STRING, city: STRING, email: STRING, credit: 'DECIMAL(10, 2)'}
                key: [id]
                time: at
                mask: [email]
                delete-when: {op: [D]}
              shop.orders: {topic: %s, columns: {id: INT, '%s': STRING}, key: [id], time: at}
              shop.sensors: {columns: {id: STRING, reading: INT}, key: [id], time: at}
              shop.wide: {columns: auto, key: [id], time-zone: Europe/Oslo}
            """;

    private PageShop() {}

    static Project fill(Path folder, String topic) {
        Project project = new Project(folder);
        project.write(Project.FILE, PIPELINE.formatted(Rig.kafka().address(), topic, MARKUP_COLUMN));
        Rig.kafka()
                .send(topic, List.of(Json.write(Map.of("id", 1, MARKUP_COLUMN, MARKUP, "at", "2024-01-01")), MARKUP));
        project.catchUp();
        Rig.kafka().send(topic, List.of("{}", "{}"));
        fillCustomers(project);
        Instant start = Instant.parse("2024-01-01T00:00:00Z");
        load(
                project,
                "sensors",
                "sensors.csv",
                Stream.concat(
                        Stream.of("id,reading,at"),
                        IntStream.rangeClosed(1, VERSIONS)
                                .mapToObj(minute -> "boiler," + minute + "," + start.plusSeconds(60L * minute))));
        String header =
                IntStream.range(1, COLUMNS).mapToObj(column -> ",c" + column).collect(joining("", "id", ""));
        for (int day : List.of(0, 1)) {
            Stream<String> rows =
                    IntStream.range(0, 60).mapToObj(id -> id + ",same".repeat(COLUMNS - 2) + ",last" + day);
            load(
                    project,
                    "wide",
                    "wide.csv",
                    Stream.concat(Stream.of(header), rows),
                    "--extract",
                    "2024-01-0" + (1 + day));
        }
        return project;
    }

    /** Customer 7 leaves and comes back, and gets a late change after the tag. Customer 8's late change is retracted. */
    private static void fillCustomers(Project project) {
        List<String> lines = new ArrayList<>(List.of(
                change(1, MARKUP, "bronze", FORMULA, 500, "2024-01-05"),
                change(1, MARKUP, "gold", "@" + MARKUP, 500, "2024-04-05"),
                change(2, "Cleo Novak", "bronze", null, 500, "2024-01-06"),
                change(3, "Dev Okafor", "bronze", "", 500, "2024-01-07"),
                change(4, "Eli Silva", "bronze", "null", 500, "2024-01-08"),
                change(7, "Ada Berg", "bronze", "Oslo", 500, "2024-01-15"),
                change(7, "Ada Berg", "silver", "Oslo", 750, "2024-03-01"),
                "{\"id\": 7, \"op\": \"D\", \"at\": \"2024-07-01\"}",
                change(7, "Ada Berg", "gold", "Riga", 750, "2024-08-15"),
                change(7, "Ada Berg", "gold", "Riga", 1200, "2024-11-01"),
                change(8, "Ben Costa", "bronze", "Porto", 500, "2024-01-20"),
                "{\"id\": 9, \"credit\": \"12,50\", \"at\": \"2024-02-02\"}"));
        for (int id = 10; id < 130; id++) {
            LocalDate joined = LocalDate.of(2024, 1, 1).plusDays(id * 37 % 150);
            lines.add(change(id, "Customer " + id, "bronze", "Lyon", 500, joined.toString()));
            lines.add(change(
                    id,
                    "Customer " + id,
                    id % 3 == 0 ? "silver" : "bronze",
                    "Lyon",
                    500 + id % 2 * 250,
                    joined.plusDays(id).toString()));
        }
        load(project, "customers", "customers.jsonl", lines.stream(), "--on-bad-record", "reject", "--reason", MARKUP);
        project.annals("tag", "--table", "shop.customers", "audit", "--reason", FORMULA)
                .succeeded();
        load(
                project,
                "customers",
                "late.jsonl",
                Stream.of(
                        change(7, "Ada Berg", "silver", "Riga", 750, "2024-05-10"),
                        change(8, "Ben Costa", "gold", "Porto", 500, "2024-05-10"),
                        change(2, "Cleo Novak", "bronze", MARKUP, 500, "2024-01-06")));
        project.annals(
                        "retract",
                        "--table",
                        "shop.customers",
                        "--key",
                        "id=8",
                        "--at",
                        "2024-05-10",
                        "--reason",
                        "<b>Wrong</b> customer")
                .succeeded();
    }

    private static String change(int id, String name, String tier, String city, int credit, String at) {
        Map<String, Object> fields = new HashMap<>(
                Map.of("id", id, "name", name, "tier", tier, "email", id + "@example.com", "credit", credit, "at", at));
        fields.put("city", city);
        return Json.write(fields);
    }

    private static void load(Project project, String table, String file, Stream<String> lines, String... options) {
        project.annals(
                        "load",
                        ArrayUtils.addAll(
                                options, "--table", "shop." + table, project.write(file, lines.toArray(String[]::new))))
                .succeeded();
    }
}
