package io.annals.core.timeline;

import static java.util.Objects.requireNonNull;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.Encoding;
import java.io.Serializable;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One row of the history before and after. Both have the same start; one of them may be missing. */
public record Edit(@Nullable Version before, @Nullable Version after) implements Serializable {
    public static final Encoding<Edit> ENCODING = new Encoding<>(Edit::write, Edit::read);

    /** What an edit does, in the words of a dry run. */
    public enum Operation {
        INSERT,
        RETIRE,
        CHANGE_PERIOD,
        RESTATE,
        DELETE
    }

    /** The row as it will be or, if it goes, as it was. */
    public Version subject() {
        return after != null ? after : requireNonNull(before);
    }

    public long start() {
        return subject().start();
    }

    public Operation operation() {
        if (before == null) {
            return Operation.INSERT;
        } else if (after == null) {
            return Operation.DELETE;
        } else if (before.end() == after.end()) {
            return Operation.RESTATE;
        }
        return before.isOpen() ? Operation.RETIRE : Operation.CHANGE_PERIOD;
    }

    /** Whether a version has an end now that had none, or did not exist, before. */
    public boolean closes() {
        return after != null && !after.isOpen() && (before == null || before.isOpen());
    }

    private void write(ByteCursor out) {
        out.writeByte((before != null ? 2 : 0) + (after != null ? 1 : 0));
        Stream.of(before, after).filter(Objects::nonNull).forEach(version -> version.write(out));
    }

    private static Edit read(ByteCursor in) {
        int present = in.readByte();
        return new Edit((present & 2) != 0 ? Version.read(in) : null, (present & 1) != 0 ? Version.read(in) : null);
    }
}
