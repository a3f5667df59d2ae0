/** A real Kafka broker inside the process, and the demo that runs on it. */
@NullMarked
package io.annals.testing;

import org.jspecify.annotations.NullMarked;
