/**
 * From bytes to journal entries. A format yields <em>raw values</em>: null, strings, booleans, numbers, byte
 * arrays, {@code java.time} values, lists and maps. Converters then fit those to the declared columns.
 */
@Internal
@NullMarked
package io.annals.connectors.formats;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
