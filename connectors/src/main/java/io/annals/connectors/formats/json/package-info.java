/** JSON as raw values. */
@Internal
@NullMarked
package io.annals.connectors.formats.json;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
