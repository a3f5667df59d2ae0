/** The history's schema, and its versions in files. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.history;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
