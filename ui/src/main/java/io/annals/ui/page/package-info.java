/** The parts that views are made of: addresses, fields, cells, grids and time axes. */
@Internal
@NullMarked
package io.annals.ui.page;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
