/** What each commit did to the rows of a history, for a reader that follows it. */
@Internal
@NullMarked
package io.annals.store.feed;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
