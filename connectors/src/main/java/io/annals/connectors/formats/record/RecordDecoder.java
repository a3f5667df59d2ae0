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

    /** Takes erased values out of a record's entries. */
    public interface Censor {
        List<Decoded> apply(List<Decoded> decoded, @Nullable Object[] fields);
    }

    private @Nullable Censor censor;

    protected RecordDecoder(EntryDecoder entries) {
        this.entries = entries;
    }

    public final void setCensor(Censor wanted) {
        censor = wanted;
    }

    public final List<Decoded> decodeOrReject(InputRecord record, Origin origin) {
        fieldValues = null;
        List<Decoded> decoded;
        try {
            decoded = decode(record, origin);
        } catch (BadRecordException e) {
            decoded = reject(fieldValues, record, origin, e);
        }
        return censor == null || fieldValues == null ? decoded : censor.apply(decoded, fieldValues);
    }

    /** The entries of a bad record, whose fields may be unknown. */
    public List<Decoded> reject(
            @Nullable Object @Nullable [] fields, InputRecord record, Origin origin, BadRecordException problem) {
        Supplier<@Nullable Object> content = () -> record.isTombstone() ? record.key() : record.value();
        return List.of(entries.reject(fields, origin, record.explain(problem), record.raw(), content));
    }

    protected abstract List<Decoded> decode(InputRecord record, Origin origin);
}
