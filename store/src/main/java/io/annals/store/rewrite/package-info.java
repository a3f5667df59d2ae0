/** Rewrites a table's files without some keys, and removes the files that held them. */
@Internal
@NullMarked
package io.annals.store.rewrite;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
