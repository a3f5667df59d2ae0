/** The rules inside Flink: keyed state for a running job, and a replay of the journal for a batch. */
@NullMarked
package io.annals.job.operator;

import org.jspecify.annotations.NullMarked;
