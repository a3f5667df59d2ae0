/** Proposes columns and types from schemas and samples. */
@Internal
@NullMarked
package io.annals.connectors.formats.infer;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
