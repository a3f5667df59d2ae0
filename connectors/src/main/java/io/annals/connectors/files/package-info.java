/** Files of changes, extracts and versions, in JSON Lines, CSV and Parquet, on any file system that Flink has. */
@NullMarked
package io.annals.connectors.files;

import org.jspecify.annotations.NullMarked;
