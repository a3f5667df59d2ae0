/** Flink SQL over a pipeline's tables. */
@Internal
@NullMarked
package io.annals.job.sql;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
