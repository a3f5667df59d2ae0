/** What the job asks of any source of records, such as Kafka. */
@Internal
@NullMarked
package io.annals.connectors.source;

import io.annals.core.Internal;
import org.jspecify.annotations.NullMarked;
