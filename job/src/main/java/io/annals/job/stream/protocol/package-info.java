/** The messages between the job's operators, the ways by which they travel, and the plan that all operators share. */
@Internal
@NullMarked
package io.annals.job.stream.protocol;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
