/** Finds where in its files the history has a version. */
@Internal
@NullMarked
package io.annals.store.lookup;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
