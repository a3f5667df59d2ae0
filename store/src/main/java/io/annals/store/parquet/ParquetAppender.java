package io.annals.store.parquet;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.encryption.NativeEncryptionKeyMetadata;
import org.apache.iceberg.encryption.NativeEncryptionOutputFile;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.ParquetCodecFactory;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ParquetProperties;
import org.apache.iceberg.shaded.org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.iceberg.shaded.org.apache.parquet.crypto.FileEncryptionProperties;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.PositionOutputStream;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** Writes rows of {@link Cells} as one Parquet file, by a table's properties. Annals encodes the pages, and Parquet does the rest. */
public final class ParquetAppender implements FileAppender<byte[]> {
    private static final int BYTES_BETWEEN_CHECKS = 16 << 10;

    private final Schema schema;
    private final MessageType type;
    private final List<ColumnSettings> settings;
    private final MetricsConfig metrics;
    private final long rowGroupBytes;
    private final int pageRows;
    private final CompressionCodecFactory codecs;
    private final CompressionCodecName codec;
    private final ParquetFileWriter file;
    private final CellWriter cells;
    private final List<ColumnBuffer> columns = new ArrayList<>();
    private @Nullable ColumnChunkPageWriteStore rowGroup;
    private int rowGroups;
    private long rows;
    private int rowsInPages;
    private long uncheckedBytes;
    private long length = -1;

    public ParquetAppender(
            EncryptedOutputFile output, Schema schema, Map<String, String> properties, MetricsConfig metrics) {
        this.schema = schema;
        this.metrics = metrics;
        type = ParquetSchemaUtil.convert(ParquetNames.distinct(schema), "table");
        cells = new CellWriter(schema, type);
        settings = type.getColumns().stream()
                .map(column ->
                        schema.findColumnName(column.getPrimitiveType().getId().intValue()))
                .map(name -> ColumnSettings.of(properties, name))
                .toList();
        rowGroupBytes = PropertyUtil.propertyAsLong(
                properties,
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT);
        pageRows = PropertyUtil.propertyAsInt(
                properties, TableProperties.PARQUET_PAGE_ROW_LIMIT, TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT);
        codec = CompressionCodecName.fromConf(properties.getOrDefault(
                TableProperties.PARQUET_COMPRESSION, TableProperties.PARQUET_COMPRESSION_DEFAULT));
        // Hadoop's defaults do not concern Parquet, and take longer to parse than a small file takes to write.
        Configuration levels = new Configuration(false);
        String level = properties.get(TableProperties.PARQUET_COMPRESSION_LEVEL);
        if (level != null) {
            levels.set("parquet.compression.codec.zstd.level", level);
            levels.set("compression.brotli.quality", level);
            // Gzip's levels have names. A number is zstd's, which Annals sets by default.
            levels.set("zlib.compress.level", StringUtils.isNumeric(level) ? "DEFAULT_COMPRESSION" : level);
        }
        codecs = new ParquetCodecFactory(levels, BYTES_BETWEEN_CHECKS);
        file = Uncheck.get(() -> start(output, type));
    }

    @Override
    public void add(byte[] row) {
        if (rowGroup == null) {
            startRowGroup();
        }
        cells.write(row);
        rows++;
        uncheckedBytes += row.length;
        if (++rowsInPages == pageRows || uncheckedBytes > BYTES_BETWEEN_CHECKS) {
            Uncheck.run(this::checkSizes);
        }
    }

    /** Until the file is closed, this counts the pages that are being gathered as if they would not shrink. */
    @Override
    public long length() {
        return length >= 0 ? length : Uncheck.get(file::getPos) + bufferedBytes();
    }

    @Override
    public Metrics metrics() {
        return ParquetUtil.footerMetrics(file.getFooter(), cells.metrics(), metrics);
    }

    @Override
    public List<Long> splitOffsets() {
        return ParquetUtil.getSplitOffsets(file.getFooter());
    }

    @Override
    public void close() throws IOException {
        if (length < 0) {
            try (file) {
                endRowGroup();
                file.end(Map.of("iceberg.schema", SchemaParser.toJson(schema)));
                length = file.getPos();
            } finally {
                codecs.release();
            }
        }
    }

    private static ParquetFileWriter start(EncryptedOutputFile output, MessageType type) throws IOException {
        FileEncryptionProperties encryption = null;
        OutputFile target;
        if (output instanceof NativeEncryptionOutputFile encrypted) {
            NativeEncryptionKeyMetadata key = encrypted.keyMetadata();
            encryption = FileEncryptionProperties.builder(ByteBuffers.toByteArray(key.encryptionKey()))
                    .withAADPrefix(ByteBuffers.toByteArray(key.aadPrefix()))
                    .withoutAADPrefixStorage()
                    .build();
            target = encrypted.plainOutputFile();
        } else {
            target = output.encryptingOutputFile();
        }
        ParquetProperties defaults = ParquetProperties.builder().build();
        ParquetFileWriter file = new ParquetFileWriter(
                new Output(target), type, ParquetFileWriter.Mode.CREATE, 0, 0, encryption, defaults);
        file.start();
        return file;
    }

    private void startRowGroup() {
        rowGroup = new ColumnChunkPageWriteStore(
                codecs.getCompressor(codec),
                type,
                HeapByteBufferAllocator.getInstance(),
                ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
                ParquetProperties.DEFAULT_PAGE_WRITE_CHECKSUM_ENABLED,
                file.getEncryptor(),
                rowGroups++);
        for (ColumnDescriptor column : type.getColumns()) {
            columns.add(new ColumnBuffer(column, settings.get(columns.size()), rowGroup.getPageWriter(column)));
        }
        cells.connect(columns);
    }

    private void checkSizes() throws IOException {
        for (int i = 0; i < columns.size(); i++) {
            if (rowsInPages == pageRows
                    || columns.get(i).pageBytes() >= settings.get(i).pageBytes()) {
                columns.get(i).endPage(rows);
            }
        }
        rowsInPages %= pageRows;
        uncheckedBytes = 0;
        if (bufferedBytes() >= rowGroupBytes) {
            endRowGroup();
        }
    }

    private long bufferedBytes() {
        long bytes = 0;
        for (ColumnBuffer column : columns) {
            bytes += column.bufferedBytes();
        }
        return bytes;
    }

    private void endRowGroup() throws IOException {
        if (rowGroup == null) {
            return;
        }
        for (ColumnBuffer column : columns) {
            column.endRowGroup(rows, rowGroup);
        }
        file.startBlock(rows);
        rowGroup.flushToFileWriter(file);
        file.endBlock();
        rowGroup.close();
        rowGroup = null;
        columns.clear();
        rows = 0;
        rowsInPages = 0;
    }

    private record Output(OutputFile file) implements org.apache.iceberg.shaded.org.apache.parquet.io.OutputFile {
        @Override
        public PositionOutputStream create(long blockSize) {
            org.apache.iceberg.io.PositionOutputStream stream = file.create();
            return new DelegatingPositionOutputStream(stream) {
                @Override
                public long getPos() throws IOException {
                    return stream.getPos();
                }
            };
        }

        @Override
        public PositionOutputStream createOrOverwrite(long blockSize) {
            return create(blockSize);
        }

        @Override
        public boolean supportsBlockSize() {
            return false;
        }

        @Override
        public long defaultBlockSize() {
            return 0;
        }
    }
}
