/** How writers know of each other, and wait for their turn at a table. */
@Internal
@NullMarked
package io.annals.store.heartbeat;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
