/** Replays a table for a command. */
@Internal
@NullMarked
package io.annals.job.batch;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
