/** Questions that are answered straight from the tables, with no Flink job to wait for. */
@Internal
@NullMarked
package io.annals.job.query;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
