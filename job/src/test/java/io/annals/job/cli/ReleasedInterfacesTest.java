package io.annals.job.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.Annals;
import io.annals.connectors.TableMetric;
import io.annals.connectors.iceberg.LocalFileIO;
import io.annals.job.pipeline.ConnectorOptions;
import io.annals.job.pipeline.HistoryParsers;
import io.annals.job.pipeline.InputParsers;
import io.annals.job.pipeline.PipelineFile;
import io.annals.job.pipeline.TableSettings;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** What users write against. A line is removed from the list only together with an upgrade step in the changelog. */
class ReleasedInterfacesTest {
    @Test
    void nothingOnTheListHasDisappearedAndNothingIsMissingFromIt() throws IOException {
        Set<String> present = new TreeSet<>();
        Stream.of(Cli.class.getAnnotation(CommandLine.Command.class).subcommands())
                .map(CommandLine.Model.CommandSpec::forAnnotatedObject)
                .forEach(command -> {
                    String name = command.name();
                    present.add("command " + name);
                    command.options().stream()
                            .flatMap(option -> Stream.of(option.names()))
                            .forEach(flag -> present.add("flag " + name + " " + flag));
                });
        Map.of(
                        "file", PipelineFile.SETTINGS,
                        "schema-registry", PipelineFile.REGISTRY_SETTINGS,
                        "table", TableSettings.names(),
                        "names", HistoryParsers.NAMES,
                        "column", InputParsers.COLUMN,
                        "csv", InputParsers.CSV,
                        "debezium", InputParsers.DEBEZIUM)
                .forEach((section, names) -> names.forEach(name -> present.add("setting " + section + " " + name)));
        ConnectorOptions.names().forEach(name -> present.add("sink-option " + name));
        ConnectorOptions.OF_SOURCE.forEach(name -> present.add("source-option " + name));
        ConnectorOptions.OF_EVENTS.forEach(name -> present.add("format-option " + name));
        ConnectorOptions.OF_FILES.forEach(name -> present.add("files-option " + name));
        Stream.of(TableMetric.values()).forEach(metric -> present.add("metric " + metric.label()));
        Stream.of(Annals.class, ClusterMain.class, Main.class, LocalFileIO.class)
                .forEach(type -> present.add("class " + type.getName()));
        Stream.of(Annals.class.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .forEach(method -> present.add("method " + method));

        List<String> released = Files.readAllLines(Path.of("src/test/resources/released-interfaces.txt"));

        assertThat(present).as("what has been released").containsAll(released);
        assertThat(released).as("the list, to which anything new must be added").containsAll(present);
    }
}
