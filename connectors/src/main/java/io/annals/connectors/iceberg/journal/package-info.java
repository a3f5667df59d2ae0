/** The journal's schema, and its entries in files. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.journal;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
