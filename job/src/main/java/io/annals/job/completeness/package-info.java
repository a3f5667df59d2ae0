/** How far a pipeline's sources have got, and so through which time its tables are complete. */
@Internal
@NullMarked
package io.annals.job.completeness;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
