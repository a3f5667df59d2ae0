/** Reads the types, values and compressed pages of Parquet files that any program has written. */
@Internal
@NullMarked
package io.annals.connectors.files.parquet;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
