/** What a commit consists of, and the fence that every commit passes. */
@Internal
@NullMarked
package io.annals.store.commit;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
