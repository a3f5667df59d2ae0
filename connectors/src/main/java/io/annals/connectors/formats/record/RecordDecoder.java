package io.annals.connectors.formats.record;

import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Gives the records of one format and one shape their meaning, as entries. Bad ones become rejects. */
public abstract class RecordDecoder {
    public final EntryDecoder entries;
    /** The fields of the record being decoded, once they are known, so that a reject can have its key. */
    protected @Nullable Object @Nullable [] fieldValues;

    protected RecordDecoder(EntryDecoder entries) {
        this.entries = entries;
    }

    public final List<Decoded> decodeOrReject(InputRecord record, Origin origin) {
        fieldValues = null;
        try {
            return decode(record, origin);
        } catch (BadRecordException e) {
            return reject(fieldValues, record, origin, e);
        }
    }

    /** The entries of a bad record, whose fields may be unknown. */
    public List<Decoded> reject(
            @Nullable Object @Nullable [] fields, InputRecord record, Origin origin, BadRecordException problem) {
        Supplier<@Nullable Object> content = () -> record.isTombstone() ? record.key() : record.value();
        return List.of(entries.reject(fields, origin, record.explain(problem), record.raw(), content));
    }

    protected abstract List<Decoded> decode(InputRecord record, Origin origin);
}
