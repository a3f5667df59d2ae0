/** Compaction, and the expiry of snapshots. */
@Internal
@NullMarked
package io.annals.connectors.iceberg.maintenance;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
