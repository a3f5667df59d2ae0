/** What each command that writes does, apart from its flags. */
@Internal
@NullMarked
package io.annals.job.action;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
