/** Drafts pipeline files from samples of their input. */
@Internal
@NullMarked
package io.annals.job.init;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
