/** Becoming a table's writer, and committing to it through the fence. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.commit;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
