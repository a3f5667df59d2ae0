/** Tells which keys and values have been erased, by the salted hashes that the journal has of them. */
@Internal
@NullMarked
package io.annals.core.erasure;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
