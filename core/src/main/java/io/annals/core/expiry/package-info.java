/** How long a table keeps its past, and what its cut-off forbids. */
@Internal
@NullMarked
package io.annals.core.expiry;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
