/** The command line. */
@NullMarked
package io.annals.job.cli;

import org.jspecify.annotations.NullMarked;
