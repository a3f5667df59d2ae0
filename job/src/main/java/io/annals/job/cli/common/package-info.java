/** What several commands share: the process that they run in, and groups of options. */
@Internal
@NullMarked
package io.annals.job.cli.common;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
