/** The loading of files: which of them are new, what they add to a journal, and the guards that may refuse them. */
@Internal
@NullMarked
package io.annals.job.load;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
