/** What every module shares: the errors that users see, and small JSON documents. */
@Internal
@NullMarked
package io.annals.core;

import org.jspecify.annotations.NullMarked;
