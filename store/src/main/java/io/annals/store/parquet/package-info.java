/** Rows of cells as Parquet's pages, and back. */
@Internal
@NullMarked
package io.annals.store.parquet;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
