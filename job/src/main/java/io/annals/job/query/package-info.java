/** Questions that are answered straight from the tables, with no Flink job to wait for. */
@NullMarked
package io.annals.job.query;

import org.jspecify.annotations.NullMarked;
