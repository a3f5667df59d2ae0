/** Records as bytes, and sorting them in bounded memory. */
@Internal
@NullMarked
package io.annals.core.bytes;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
