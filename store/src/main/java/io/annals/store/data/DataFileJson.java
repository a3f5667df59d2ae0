package io.annals.store.data;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.JsonUtil;

/** Files that are written but not committed travel, and wait in savepoints, as Iceberg's JSON for them. */
public final class DataFileJson {
    private DataFileJson() {}

    public static List<String> write(Table table, List<DataFile> files) {
        return files.stream().map(file -> write(table, file)).toList();
    }

    static String write(Table table, ContentFile<?> file) {
        return ContentFileParser.toJson(file, table.specs().get(file.specId()));
    }

    static ContentFile<?> parse(Table table, String json) {
        return JsonUtil.parse(json, node -> ContentFileParser.fromJson(node, table.specs()));
    }

    public static List<DataFile> read(Table table, List<String> json) {
        return json.stream().map(text -> (DataFile) parse(table, text)).toList();
    }

    /** One of the files that is not in the store, if there is any. Another engine may have deleted an uncommitted file as an orphan. */
    public static Optional<String> anyMissing(Table table, List<DataFile> files) {
        return anyMissing(table.io(), files.stream().map(DataFile::location));
    }

    public static Optional<String> anyMissing(FileIO io, Stream<String> locations) {
        return locations
                .parallel()
                .filter(location -> !io.newInputFile(location).exists())
                .findAny();
    }
}
