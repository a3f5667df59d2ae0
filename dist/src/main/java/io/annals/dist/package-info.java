/** The demo, and the Kafka broker that it runs. */
@Internal
@NullMarked
package io.annals.dist;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
