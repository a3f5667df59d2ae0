/** Turns a record's fields into journal entries, by a table's settings. */
@Internal
@NullMarked
package io.annals.connectors.formats.record;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
