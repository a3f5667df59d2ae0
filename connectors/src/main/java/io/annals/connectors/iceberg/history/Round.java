package io.annals.connectors.iceberg.history;

import java.io.Serializable;
import java.util.List;

/**
 * Rows that leave the history, and then files that join it. A later round may remove their rows again.
 *
 * @param files as {@link DataFileJson}
 * @param removals {@link RowIdentifier identifiers}, one after the other
 */
public record Round(List<String> files, byte[] removals) implements Serializable {
    public boolean isEmpty() {
        return files.isEmpty() && removals.length == 0;
    }
}
