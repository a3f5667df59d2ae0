package io.annals.connectors.formats.record;

import io.annals.connectors.formats.value.BadRecordException;

/** Under {@code new-columns: fail}, a record has a field that no column takes. */
public final class NewFieldException extends RefusedRecordException {
    NewFieldException(String field) {
        super("no column takes the field " + BadRecordException.show(field)
                + ", and 'new-columns' is fail. Add it to 'columns' or to 'exclude'.");
    }
}
