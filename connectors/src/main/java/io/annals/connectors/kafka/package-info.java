/** Reading topics, and asking a broker about them. */
@Internal
@NullMarked
package io.annals.connectors.kafka;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
