package io.annals.job.embedded;

import io.annals.core.problem.AddOn;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.io.SupportsPrefixOperations;

/**
 * Gives an embedded Flink the object stores, for files to load, checkpoints and savepoints. It uses Iceberg's clients,
 * with the catalog's properties. A cluster has its own plugins instead.
 */
public abstract class ObjectStores implements FileSystemFactory {
    /** The settings of Flink's S3 plugins, as Iceberg names them. They win over the catalog's. */
    private static final Map<String, String> FLINK_NAMES = Map.of(
            "s3.endpoint", "s3.endpoint",
            "s3.path.style.access", "s3.path-style-access",
            "s3.access-key", "s3.access-key-id",
            "s3.secret-key", "s3.secret-access-key",
            "s3.endpoint.region", "client.region");

    private static volatile Map<String, String> properties = Map.of();

    private final String scheme;
    private final String fileIo;

    private ObjectStores(String scheme, String fileIo) {
        this.scheme = scheme;
        this.fileIo = fileIo;
    }

    /** Call this before the first use of any store. */
    public static void configure(Map<String, String> catalog, Map<String, String> flink) {
        Map<String, String> all = new HashMap<>(catalog);
        all.keySet().removeIf(name -> !name.matches("(s3|client|http-client|gcs|adls)\\..*"));
        FLINK_NAMES.forEach(
                (name, icebergs) -> Optional.ofNullable(flink.get(name)).ifPresent(value -> all.put(icebergs, value)));
        properties = all;
    }

    @Override
    public String getScheme() {
        return scheme;
    }

    @Override
    public FileSystem create(URI root) {
        AddOn.check(Map.of(CatalogProperties.FILE_IO_IMPL, fileIo));
        return new FileIOFileSystem(root, (SupportsPrefixOperations) CatalogUtil.loadFileIO(fileIo, properties, null));
    }

    /** For s3://. */
    public static final class S3 extends ObjectStores {
        public S3() {
            super("s3", "org.apache.iceberg.aws.s3.S3FileIO");
        }
    }

    /** For gs://. */
    public static final class Gcs extends ObjectStores {
        public Gcs() {
            super("gs", "org.apache.iceberg.gcp.gcs.GCSFileIO");
        }
    }

    /** For abfss://. */
    public static final class Azure extends ObjectStores {
        public Azure() {
            super("abfss", "org.apache.iceberg.azure.adlsv2.ADLSFileIO");
        }
    }
}
