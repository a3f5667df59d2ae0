/** Reading topics, and asking a broker about them. */
@NullMarked
package io.annals.connectors.kafka;

import org.jspecify.annotations.NullMarked;
