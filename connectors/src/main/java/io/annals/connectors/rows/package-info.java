/** The one binary form that values take between decoding and Iceberg, and the records that carry it. */
@NullMarked
package io.annals.connectors.rows;

import org.jspecify.annotations.NullMarked;
