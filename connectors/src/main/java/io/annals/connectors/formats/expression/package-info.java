/** Flink SQL expressions over a record's fields: what they read, and the code that Flink makes of them. */
@Internal
@NullMarked
package io.annals.connectors.formats.expression;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
