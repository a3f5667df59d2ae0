/** Rows and keys in their binary form, and a table's columns. */
@Internal
@NullMarked
package io.annals.core.row;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
