/** What all sources of changes share: the metrics of a table. */
@Internal
@NullMarked
package io.annals.connectors;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
