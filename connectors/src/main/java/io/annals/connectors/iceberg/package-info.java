/** The history and its journal as Iceberg tables: their schemas, their files, and the guarded commit path. */
@NullMarked
package io.annals.connectors.iceberg;

import org.jspecify.annotations.NullMarked;
