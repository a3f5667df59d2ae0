/** From bytes to journal entries. A format yields raw values, which converters then fit to the declared columns. */
@Internal
@NullMarked
package io.annals.connectors.formats;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
