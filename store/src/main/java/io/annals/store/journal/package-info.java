/** The journal's schema, and its entries in files. */
@Internal
@NullMarked
package io.annals.store.journal;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
