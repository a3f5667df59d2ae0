/** The history and its journal as Iceberg tables. Pipeline files name {@link LocalFileIO}, so it stays here. */
@Internal
@NullMarked
package io.annals.connectors.iceberg;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
