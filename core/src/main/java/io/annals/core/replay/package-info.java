/** Works out from a journal what its history should be. */
@Internal
@NullMarked
package io.annals.core.replay;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
