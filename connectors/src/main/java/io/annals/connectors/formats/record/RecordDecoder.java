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
        /** The fields are null for a bad record that could not be read so far. A reject that may quote such a value is withheld. */
        List<Decoded> apply(List<Decoded> decoded, @Nullable Object @Nullable [] fields);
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
        try {
            List<Decoded> decoded = decode(record, origin);
            return censor == null ? decoded : censor.apply(decoded, fieldValues);
        } catch (BadRecordException e) {
            return censoredReject(fieldValues, record, origin, e);
        }
    }

    /** As {@link #reject}, without erased values. A reject that loses its text keeps as much of its reason as quotes nothing. */
    public final List<Decoded> censoredReject(
            @Nullable Object @Nullable [] fields, InputRecord record, Origin origin, BadRecordException problem) {
        List<Decoded> decoded = reject(fields, record, origin, problem);
        return censor == null
                ? decoded
                : censor.apply(decoded, fields).stream()
                        .map(entry -> entry instanceof Decoded.Reject reject && reject.equals(reject.withheld())
                                ? reject.saying(record.explain(problem).withoutValues(), "")
                                : entry)
                        .toList();
    }

    /** The entries of a bad record, whose fields may be unknown. */
    protected List<Decoded> reject(
            @Nullable Object @Nullable [] fields, InputRecord record, Origin origin, BadRecordException problem) {
        Supplier<@Nullable Object> content = () -> record.isTombstone() ? record.key() : record.value();
        return List.of(entries.reject(fields, origin, record.explain(problem), record.raw(), content));
    }

    protected abstract List<Decoded> decode(InputRecord record, Origin origin);
}
