/** The third operator: it decides what the job does with each table, and commits each checkpoint's files. */
@Internal
@NullMarked
package io.annals.job.stream.commit;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
