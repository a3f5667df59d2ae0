/** Debezium's change events, and its ways of writing values. */
@Internal
@NullMarked
package io.annals.connectors.formats.debezium;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
