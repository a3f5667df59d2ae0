/** HTTP: who may ask, and what becomes of a request that is slow, fails or is abandoned. */
@Internal
@NullMarked
package io.annals.ui.server;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
