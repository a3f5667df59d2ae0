/** What every connector shares: the errors that users see, and the care for their secrets. */
@Internal
@NullMarked
package io.annals.connectors;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
