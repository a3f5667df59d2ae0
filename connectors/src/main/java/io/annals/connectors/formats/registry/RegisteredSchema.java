package io.annals.connectors.formats.registry;

import io.annals.connectors.formats.record.Payloads;
import java.nio.ByteBuffer;

/** A schema from a registry, which reads the records that were written with it. */
interface RegisteredSchema {

    /**
     * Reads a record, or throws {@link BadRecordException}.
     *
     * @param afterId what follows the schema's id: the rest of its header, or else {@code body} itself
     */
    Payloads.Datum read(ByteBuffer afterId, ByteBuffer body);
}
