/** The sink behind {@code 'connector' = 'annals'}. */
@Internal
@NullMarked
package io.annals.job.sink;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
