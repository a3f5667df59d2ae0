/** What a job keeps of timelines, and what it knows of the keys and changes that it does not keep. */
@Internal
@NullMarked
package io.annals.core.state;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
