package io.annals.job.correction;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.MissingColumnException;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.Words;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Reads the keys that {@code --keys-from} names. The file has the key's columns, by name, and may have others. */
public final class KeysFile {
    private static final int MAX_KEYS = 1_000_000;

    private KeysFile() {}

    public static Set<Key> read(TableSpec table, TableSchema tableSchema, List<SourceFile> files) {
        InputOptions all = RecordShape.NONE.bind(table.options(), tableSchema);
        List<String> names = tableSchema.keyNames();
        List<Column> columns = names.stream()
                .map(name -> Column.find(all.columns(), name).orElseThrow())
                .map(column -> new Column(
                        column.name(), column.type(), List.of(column.name()), Column.Use.DECLARED, column.maskKey()))
                .toList();
        TableSchema keyOnly = new TableSchema(
                ColumnTypes.stored(columns), names, null, table.definition().tracking());
        InputOptions options = new InputOptions(
                RecordFormat.JSON,
                columns,
                null,
                null,
                List.of(),
                null,
                Map.of(),
                Map.of(),
                InputOptions.Partial.OFF,
                all.times(),
                all.thousands(),
                new FileOptions(all.files().csv(), null, null, FileOptions.ExtractRows.EXTRACT_TIME),
                all.debezium(),
                null,
                Micros.NONE,
                InputOptions.NewColumns.WARN,
                all.privacy(),
                false);
        Set<Key> keys = new HashSet<>();
        for (SourceFile file : files) {
            Origin origin = new Origin(0, 1, file.name(), 0, 0, 0);
            Consumer<Decoded> collect = entry -> {
                if (entry instanceof Decoded.Reject reject) {
                    throw new UserException(entry.origin().place() + ": " + reject.reason() + " Nothing was changed.");
                } else if (keys.add(keyOnly.keyOrNone(entry.row())) && keys.size() > MAX_KEYS) {
                    throw new UserException(file.name() + ": there are more than " + Words.number(MAX_KEYS)
                            + " keys. Split them. Nothing was changed.");
                }
            };
            try {
                new FileDecoder(options, keyOnly, file, new LoadKind.Extract(0), origin, collect).read();
            } catch (MissingColumnException e) {
                throw new UserException(e.problem() + " Give the file a first line that names the key's columns: "
                        + String.join(",", names) + ". Nothing was changed.");
            }
        }
        if (keys.isEmpty()) {
            throw new UserException(files.get(0).name() + " has no key. It needs the columns "
                    + String.join(", ", names) + ", and a row for each key.");
        }
        return keys;
    }
}
