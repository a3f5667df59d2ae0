/** Reads and writes the data and delete files of any table. */
@Internal
@NullMarked
package io.annals.store.data;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
