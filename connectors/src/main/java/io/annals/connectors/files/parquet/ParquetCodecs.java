package io.annals.connectors.files.parquet;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.commons.io.IOUtils;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.iceberg.shaded.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.CodecFactory;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.brotli.dec.BrotliInputStream;

/** Parquet's codecs, and Brotli, for which Parquet looks for a Hadoop codec that no current library has. */
public final class ParquetCodecs implements CompressionCodecFactory {
    private final CodecFactory stock = new CodecFactory(new PlainParquetConfiguration(), 0);

    @Override
    public BytesInputCompressor getCompressor(CompressionCodecName codec) {
        return stock.getCompressor(codec);
    }

    @Override
    public BytesInputDecompressor getDecompressor(CompressionCodecName codec) {
        return codec == CompressionCodecName.BROTLI ? new Brotli() : stock.getDecompressor(codec);
    }

    @Override
    public void release() {
        stock.release();
    }

    private static final class Brotli implements BytesInputDecompressor {
        @Override
        public BytesInput decompress(BytesInput packed, int size) throws IOException {
            try (InputStream in = new BrotliInputStream(packed.toInputStream())) {
                return BytesInput.from(IOUtils.readFully(in, size));
            }
        }

        @Override
        public void decompress(ByteBuffer packed, int packedSize, ByteBuffer out, int size) {
            throw new UnsupportedOperationException("Only a reader that decompresses off the heap asks for this");
        }

        @Override
        public void release() {}
    }
}
