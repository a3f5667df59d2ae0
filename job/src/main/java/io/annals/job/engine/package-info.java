/** The Flink that jobs run on, embedded or a cluster, and how its failures reach the user. */
@Internal
@NullMarked
package io.annals.job.engine;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
