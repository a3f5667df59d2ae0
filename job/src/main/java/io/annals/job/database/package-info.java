/** What the commands do with the source's database: its tables, their reads, and how they compare with the histories. */
@Internal
@NullMarked
package io.annals.job.database;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
