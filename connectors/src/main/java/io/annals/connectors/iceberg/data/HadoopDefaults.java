package io.annals.connectors.iceberg.data;

import java.io.IOException;
import java.net.URL;
import org.apache.flink.util.LambdaUtil;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/**
 * Iceberg makes a Hadoop configuration for each Parquet file that it writes, and Hadoop parses its list of defaults
 * anew for each. None of them concerns Parquet, and for a small file they cost more than its rows do.
 */
final class HadoopDefaults {
    private static final ClassLoader HIDING = new ClassLoader(HadoopDefaults.class.getClassLoader()) {
        @Override
        public @Nullable URL getResource(String name) {
            return name.equals("core-default.xml") ? null : super.getResource(name);
        }
    };

    private HadoopDefaults() {}

    /** Makes a Parquet writer without them. Hadoop's own file system keeps the configuration that it has. */
    static <T> T skip(SupplierWithException<T, IOException> writer) throws IOException {
        return LambdaUtil.withContextClassLoader(HIDING, writer);
    }
}
