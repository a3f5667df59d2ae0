/** Files of changes, extracts and versions, in JSON Lines, CSV and Parquet, on any file system that Flink has. */
@Internal
@NullMarked
package io.annals.connectors.files;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
