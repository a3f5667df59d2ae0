/** Removes keys from all of a table's files. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.erasure;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
