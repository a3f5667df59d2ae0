/** The rules: how one key's changes become versions, in any order of arrival. */
@Internal
@NullMarked
package io.annals.core.timeline;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
