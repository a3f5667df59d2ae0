package io.annals.connectors.iceberg.data;

import java.util.List;
import java.util.Optional;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.JsonUtil;

/** Files that are written but not committed travel, and wait in savepoints, as Iceberg's JSON for them. */
public final class DataFileJson {
    private DataFileJson() {}

    public static List<String> write(Table table, List<DataFile> files) {
        return files.stream()
                .map(file -> ContentFileParser.toJson(file, table.spec()))
                .toList();
    }

    public static List<DataFile> read(Table table, List<String> json) {
        return json.stream()
                .map(text -> (DataFile) JsonUtil.parse(text, node -> ContentFileParser.fromJson(node, table.specs())))
                .toList();
    }

    /** One of the files that is not in the store, if there is any. To the removal of orphans, uncommitted files look unused. */
    public static Optional<DataFile> anyMissing(Table table, List<DataFile> files) {
        return files.parallelStream()
                .filter(file -> !table.io().newInputFile(file.location()).exists())
                .findAny();
    }
}
