/** Compaction, and the expiry of snapshots. */
@Internal
@NullMarked
package io.annals.store.compaction;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
