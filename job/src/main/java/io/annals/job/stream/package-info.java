/** Puts the streaming job together. Each of its three operators has a package below this one. */
@Internal
@NullMarked
package io.annals.job.stream;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
