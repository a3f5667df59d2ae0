/** A history as a source of Flink: its feed, its versions for a temporal join, and what was known of it. */
@Internal
@NullMarked
package io.annals.job.source;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
