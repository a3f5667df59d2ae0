/** The streaming job, from decoded records to commits. */
@Internal
@NullMarked
package io.annals.job.stream;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
