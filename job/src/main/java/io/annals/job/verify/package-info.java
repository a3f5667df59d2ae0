/** A second way from journal to history, which shares no logic with the timeline. */
@Internal
@NullMarked
package io.annals.job.verify;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
