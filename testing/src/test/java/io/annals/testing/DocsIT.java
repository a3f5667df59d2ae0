package io.annals.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.TableMetric;
import io.annals.job.pipeline.ConnectorOptions;
import io.annals.job.pipeline.HistoryParsers;
import io.annals.job.pipeline.InputParsers;
import io.annals.job.pipeline.PipelineFile;
import io.annals.job.pipeline.TableSettings;
import io.annals.store.journal.JournalRows;
import io.annals.testing.rig.Manual;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Specs;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The manual against the product. */
class DocsIT {

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "extracts",
                "shaping",
                "dbt",
                "undo",
                "debezium",
                "columns",
                "asking",
                "sink",
                "erasure",
                "retention",
                "reading",
                "recipes",
                "other-cdc"
            })
    void examplesPrintWhatTheyShow(String name) {
        Manual.assertExamples(name, new Project(folder), Manual.Block::text);
    }

    @Test
    void theReadmesPipelinesAreValid() {
        assertThat(Manual.blocks("README.md").stream()
                        .filter(block -> block.language().equals("yaml"))
                        .flatMap(
                                block -> Specs.pipeline(block.text(), Map.of("MASK_KEY", "key"))
                                        .groups()
                                        .get(0)
                                        .table()
                                        .topics()
                                        .stream()))
                .containsExactly("shop.public.*", "customers");
    }

    @Test
    void everySettingOptionAndMetricIsDocumented() {
        List<String> settings = Stream.of(
                        PipelineFile.SETTINGS, TableSettings.names(), HistoryParsers.NAMES, InputParsers.CSV)
                .flatMap(List::stream)
                .map(name -> "`" + name + "`")
                .toList();
        assertThat(Manual.text("docs/pipeline.md")).contains(settings);
        assertThat(Manual.text("docs/registry.md")).contains(PipelineFile.REGISTRY_SETTINGS);
        assertThat(Manual.text("docs/asking.md")).contains(ConnectorOptions.OF_FILES);
        assertThat(Manual.text("docs/sink.md")).contains(ConnectorOptions.OWN);
        assertThat(Manual.text("docs/source.md")).contains(ConnectorOptions.OF_SOURCE);
        assertThat(Manual.text("docs/storage.md"))
                .contains(JournalRows.kinds().stream()
                        .map(kind -> "`" + kind + "`")
                        .toList());
        assertThat(Manual.text("docs/debezium.md")).contains(InputParsers.DEBEZIUM);
        assertThat(Manual.text("docs/metrics.md"))
                .contains(
                        Stream.of(TableMetric.values()).map(TableMetric::label).toList());

        String completion = new Project(folder).call("completion").succeeded().out();
        Set<String> options = new TreeSet<>();
        Matcher commands = Pattern.compile("(?m)^  ([\\w-]+) ")
                .matcher(new Project(folder).call("--help").out().split("Commands:|Example:", -1)[1]);
        while (commands.find()) {
            String help = new Project(folder)
                    .call(commands.group(1), "--help")
                    .succeeded()
                    .out();
            assertThat(help).contains("Example:\n  annals " + commands.group(1));
            assertThat(Manual.text("docs/commands.md")).contains("| `" + commands.group(1));
            assertThat(completion)
                    .contains("function _picocli_annals_" + commands.group(1).replace("-", "") + "()");
            options.addAll(flags(help.lines()
                    .filter(line -> line.matches("( {6}| {2}-\\w, )--(?!help|version ).*"))
                    .map(line -> line.substring(6).split("[ =]", 2)[0])
                    .collect(joining(" "))));
        }
        assertThat(flags(Manual.text("docs/commands.md"))).isEqualTo(options);
    }

    private static Set<String> flags(String text) {
        return Pattern.compile("--[a-z][a-z-]+")
                .matcher(text)
                .results()
                .map(flag -> flag.group())
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
