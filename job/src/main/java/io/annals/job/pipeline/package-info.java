/** The pipeline file. It becomes plain values, with all its mistakes reported, before any job exists. */
@Internal
@NullMarked
package io.annals.job.pipeline;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
