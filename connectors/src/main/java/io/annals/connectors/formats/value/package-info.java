/** Raw values, and how numbers, times and types are read. A raw value is null, a String, a Boolean, a number, bytes, a java.time value, or a List or Map of raw values. */
@Internal
@NullMarked
package io.annals.connectors.formats.value;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
