/** Avro in Confluent's framing, and its schema registry. */
@Internal
@NullMarked
package io.annals.connectors.formats.avro;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
