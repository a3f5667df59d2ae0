/** Plans and submits the job that keeps tables from Kafka. */
@Internal
@NullMarked
package io.annals.job.run;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
