/** Reads the cells of workbooks in Office Open XML. */
@Internal
@NullMarked
package io.annals.connectors.files.xlsx;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
