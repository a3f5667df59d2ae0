/** Finds the tables of a group: which topics a pattern matches, and what their first records call for. */
@Internal
@NullMarked
package io.annals.job.discovery;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
