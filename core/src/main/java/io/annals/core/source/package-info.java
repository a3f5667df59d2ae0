/** Positions in the input: how far topics have been read, and sets of records by their offsets or lines. */
@Internal
@NullMarked
package io.annals.core.source;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
