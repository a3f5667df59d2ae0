/** The views of the page. Each reads its address, asks the queries of the commands, and holds what its template shows. */
@Internal
@NullMarked
package io.annals.ui.view;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
