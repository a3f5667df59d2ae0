/** The history as a function of the journal, one key at a time, and its difference from what is stored. */
@NullMarked
package io.annals.job.replay;

import org.jspecify.annotations.NullMarked;
