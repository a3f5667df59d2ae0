/** The edits of a pipeline file that rewrite a table's past, and dropping and renaming a table. */
@Internal
@NullMarked
package io.annals.store.migration;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
