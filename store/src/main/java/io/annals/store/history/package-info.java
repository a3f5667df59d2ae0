/** The history's schema, and its versions in files. */
@Internal
@NullMarked
package io.annals.store.history;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
