/** The first operator: it reads records from the source, and decodes them into entries. */
@Internal
@NullMarked
package io.annals.job.stream.read;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
