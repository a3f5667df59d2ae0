/** Reads of the source's database itself, over JDBC. Nothing here writes to it. */
@Internal
@NullMarked
package io.annals.connectors.database;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
