/** The job graphs, and the steps around them: claiming tables, running a job, and committing what it wrote. */
@NullMarked
package io.annals.job.flow;

import org.jspecify.annotations.NullMarked;
