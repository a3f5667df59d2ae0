package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.files.parquet.ParquetCodecs;
import io.annals.connectors.files.parquet.ParquetTypes;
import io.annals.connectors.files.parquet.ParquetValues;
import io.annals.connectors.formats.record.InputRecord;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.ParquetReadOptions;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReadStore;
import org.apache.iceberg.shaded.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.Group;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.io.ColumnIOFactory;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.InputFile;
import org.apache.iceberg.shaded.org.apache.parquet.io.MessageColumnIO;
import org.apache.iceberg.shaded.org.apache.parquet.io.RecordReader;
import org.apache.iceberg.shaded.org.apache.parquet.io.SeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** Reads any writer's Parquet file, a row group at a time, with the Parquet that Iceberg brings. */
final class ParquetRecords {
    /** A row of the file. */
    private record Columns(
            @Override Map<String, @Nullable Object> value,
            @Override long timestamp) implements InputRecord {
        @Override
        public byte[] raw() {
            return value.toString().getBytes(UTF_8);
        }
    }

    private ParquetRecords() {}

    /** Tells the visitor of the file's columns, and then hands over each record's wanted fields with its number, from 1. */
    static void read(SourceFile file, long timestamp, FileRecords.Visitor visitor) throws IOException {
        try (ParquetFileReader reader = open(file)) {
            MessageType stored = reader.getFileMetaData().getSchema();
            List<String> names = stored.getFields().stream().map(Type::getName).toList();
            if (!visitor.header(new FileRecords.Header(file.name(), names, ParquetTypes.fields(stored)))) {
                return;
            }
            Stream<Type> wanted = stored.getFields().stream().filter(field -> visitor.wants(field.getName()));
            MessageType read = new MessageType(stored.getName(), wanted.toList());
            reader.setRequestedSchema(read);
            long number = 0;
            for (int group = 0; group < reader.getRowGroups().size(); group++) {
                if (reader.getRowGroups().get(group).getRowCount() == 0) {
                    continue;
                }
                int index = group;
                try (PageReadStore pages = damaged(file, () -> reader.readRowGroup(index))) {
                    MessageColumnIO columns = damaged(file, () -> new ColumnIOFactory().getColumnIO(read, stored));
                    RecordReader<Group> records =
                            damaged(file, () -> columns.getRecordReader(pages, new GroupRecordConverter(read)));
                    for (long row = 0; row < pages.getRowCount(); row++) {
                        Map<String, @Nullable Object> fields =
                                damaged(file, () -> ParquetValues.record(records.read()));
                        visitor.record(++number, new Columns(fields, timestamp));
                    }
                }
            }
        }
    }

    private static ParquetFileReader open(SourceFile file) {
        ParquetReadOptions options = ParquetReadOptions.builder(new PlainParquetConfiguration())
                .withCodecFactory(new ParquetCodecs())
                .usePageChecksumVerification()
                .build();
        return damaged(file, () -> ParquetFileReader.open(new Input(file), options));
    }

    /** Parquet reports a damaged file with exceptions of every kind. */
    private static <T> T damaged(SourceFile file, Callable<T> step) {
        try {
            return step.call();
        } catch (Exception e) {
            throw file.unreadable(e);
        }
    }

    private record Input(SourceFile file) implements InputFile {
        @Override
        public long getLength() {
            return file.bytes();
        }

        @Override
        public SeekableInputStream newStream() throws IOException {
            FSDataInputStream in = file.open();
            return new DelegatingSeekableInputStream(in) {
                @Override
                public long getPos() throws IOException {
                    return in.getPos();
                }

                @Override
                public void seek(long position) throws IOException {
                    in.seek(position);
                }
            };
        }

        @Override
        public String toString() {
            return "it";
        }
    }
}
