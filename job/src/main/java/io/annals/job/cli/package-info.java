/** The command line. */
@Internal
@NullMarked
package io.annals.job.cli;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
