package io.annals.connectors.files;

import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.Column;
import io.annals.core.row.Names;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.VarCharType;

/** The names that a pipeline file gives reason to expect in a header. They find it among a file's first rows, and its sheet among several. */
final class ExpectedHeader {
    static final ExpectedHeader UNKNOWN = new ExpectedHeader();

    private final Fields wanted = new Fields(field -> {});

    /** For each field of the key that no folder gives, its names. */
    private final List<List<String>> key = new ArrayList<>();

    private ExpectedHeader() {}

    ExpectedHeader(InputOptions options, List<String> keyColumns, LoadKind content, SourceFile file) {
        options.inputs().forEach(wanted::fieldIndex);
        Stream.of(options.orderingFields(), content.validity().stream(), keyColumns.stream())
                .flatMap(names -> names)
                .forEach(wanted::fieldIndex);
        for (String name : keyColumns) {
            Column.find(options.columns(), name)
                    .map(Column::inputs)
                    .orElse(List.of(new Column(name, VarCharType.STRING_TYPE, name)))
                    .stream()
                    .filter(input -> file.folders().keySet().stream().noneMatch(input::reads))
                    .forEach(input -> key.add(input.fields()));
        }
    }

    /** A header as a message shows it. */
    static String describe(List<String> names) {
        List<String> folded = names.stream().map(Names::fold).toList();
        List<String> twice = names.stream()
                .filter(name -> !name.isBlank() && Collections.frequency(folded, Names.fold(name)) > 1)
                .distinct()
                .toList();
        return String.join(", ", names)
                + (twice.isEmpty()
                        ? ""
                        : " (in which " + String.join(" and ", twice) + (twice.size() == 1 ? " stands" : " stand")
                                + " twice)");
    }

    boolean wants(String name) {
        return wanted.wants(name);
    }

    boolean hasKey(List<String> header) {
        return !key.isEmpty()
                && key.stream()
                        .allMatch(names -> names.stream()
                                .anyMatch(path -> header.stream().anyMatch(name -> Names.isWithin(path, name))));
    }
}
