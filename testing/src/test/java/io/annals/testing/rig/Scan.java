package io.annals.testing.rig;

import static java.util.Objects.requireNonNullElse;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReadStore;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.Group;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.io.ColumnIOFactory;
import org.apache.iceberg.shaded.org.apache.parquet.io.LocalInputFile;
import org.apache.iceberg.shaded.org.apache.parquet.io.RecordReader;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;

/** Looks for text in files, inside Avro's and Parquet's too. */
public final class Scan {
    private Scan() {}

    /** The files in a project's folders, but not those beside its pipeline file, in whose name or content the text can be read. */
    public static List<String> filesWith(Path project, String text) throws IOException {
        List<String> found = new ArrayList<>();
        for (File folder : project.toFile().listFiles(File::isDirectory)) {
            collect(folder, text, file -> found.add(project.relativize(file).toString()));
        }
        return found;
    }

    private static void collect(File parent, String text, Consumer<Path> found) throws IOException {
        for (File each : requireNonNullElse(parent.listFiles(), new File[0])) {
            try {
                if (each.isDirectory()) {
                    collect(each, text, found);
                } else if ((each + content(each.toPath())).contains(text)) {
                    found.accept(each.toPath());
                }
            } catch (NoSuchFileException | FileNotFoundException e) {
                // A running job has just deleted that file.
            }
        }
    }

    private static String content(Path file) throws IOException {
        StringBuilder text = new StringBuilder(Files.readString(file, StandardCharsets.ISO_8859_1));
        if (text.indexOf("Obj") == 0) {
            try (DataFileReader<Object> avro = new DataFileReader<>(file.toFile(), new GenericDatumReader<>())) {
                avro.forEach(text::append);
            }
        } else if (text.indexOf("PAR1") == 0) {
            try (ParquetFileReader parquet = ParquetFileReader.open(new LocalInputFile(file))) {
                MessageType type = parquet.getFileMetaData().getSchema();
                for (PageReadStore pages = parquet.readNextRowGroup();
                        pages != null;
                        pages = parquet.readNextRowGroup()) {
                    RecordReader<Group> rows = new ColumnIOFactory()
                            .getColumnIO(type)
                            .getRecordReader(pages, new GroupRecordConverter(type));
                    LongStream.range(0, pages.getRowCount()).forEach(row -> text.append(rows.read()));
                }
            }
        }
        return text.toString();
    }
}
