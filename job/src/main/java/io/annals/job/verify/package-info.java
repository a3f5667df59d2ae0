/** A second way from journal to history, in SQL, which shares no logic with the timeline. */
@NullMarked
package io.annals.job.verify;

import org.jspecify.annotations.NullMarked;
