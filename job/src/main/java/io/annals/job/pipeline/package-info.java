/** The pipeline file. It becomes plain values, with all its mistakes reported, before any job exists. */
@NullMarked
package io.annals.job.pipeline;

import org.jspecify.annotations.NullMarked;
