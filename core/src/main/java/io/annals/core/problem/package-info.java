/** The failures that users see, and the care for the secrets in their messages. */
@Internal
@NullMarked
package io.annals.core.problem;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
