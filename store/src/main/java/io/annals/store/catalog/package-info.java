/** The catalog, the definitions of a history and its journal, and the properties that Annals keeps in them. */
@Internal
@NullMarked
package io.annals.store.catalog;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
