/** Flink inside this process. */
@Internal
@NullMarked
package io.annals.job.embedded;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
