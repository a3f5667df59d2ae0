/** The entries of the journal, which is the truth that all else follows from. */
@Internal
@NullMarked
package io.annals.core.journal;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
