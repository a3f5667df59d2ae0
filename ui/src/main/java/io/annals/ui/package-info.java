/** The command {@code annals ui}. */
@Internal
@NullMarked
package io.annals.ui;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
