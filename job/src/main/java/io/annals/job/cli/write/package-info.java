/** The commands that add to a table's journal, or rewrite it. */
@Internal
@NullMarked
package io.annals.job.cli.write;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
