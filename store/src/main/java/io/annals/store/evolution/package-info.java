/** Compares a pipeline file with the tables that exist, and shows the tables as they will be once they follow it. */
@Internal
@NullMarked
package io.annals.store.evolution;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
