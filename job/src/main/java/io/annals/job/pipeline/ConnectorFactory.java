package io.annals.job.pipeline;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.DynamicTableFactory;

/** A factory of one of Annals' connectors. It tells Flink of no options, since {@link ConnectorOptions} checks them as a pipeline file's. */
public interface ConnectorFactory extends DynamicTableFactory {
    @Override
    default Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    default Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }
}
