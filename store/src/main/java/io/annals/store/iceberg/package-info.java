/** The store's implementation on Iceberg tables. */
@Internal
@NullMarked
package io.annals.store.iceberg;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
