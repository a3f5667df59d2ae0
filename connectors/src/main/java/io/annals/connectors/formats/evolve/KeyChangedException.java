package io.annals.connectors.formats.evolve;

import io.annals.connectors.formats.record.RefusedRecordException;

/** A record's key is not the table's, in its fields or their types. */
public final class KeyChangedException extends RefusedRecordException {
    public KeyChangedException(String what) {
        super(
                what
                        + ". If the old key still tells all rows apart, list this table with that 'key' and its type in 'columns'; for a new type, then run 'annals migrate PIPELINE'. Otherwise start over with 'annals drop PIPELINE --table NAME', or under another table's name.");
    }
}
