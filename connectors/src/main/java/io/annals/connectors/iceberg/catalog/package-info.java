/** Finds a history and its journal in a catalog, and compares them with the pipeline file. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.catalog;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
