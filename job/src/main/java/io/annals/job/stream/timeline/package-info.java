/** The second operator: it applies entries to their keys' timelines in Flink's state, and writes the files. */
@Internal
@NullMarked
package io.annals.job.stream.timeline;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
