package io.annals.connectors.formats.evolve;

import io.annals.connectors.formats.record.RefusedRecordException;

/** A record's key is not the table's, in its fields or their types. */
public final class KeyChangedException extends RefusedRecordException {
    public KeyChangedException(String what) {
        super(
                what
                        + ", and a table's key is fixed. List the topic under another table's name. Or, if the old key still tells all rows apart, list this table with that 'key' and its type in 'columns'.");
    }
}
