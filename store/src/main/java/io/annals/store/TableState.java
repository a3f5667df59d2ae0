package io.annals.store;

import io.annals.core.Json;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.problem.UserException;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.commit.CommitPosition;
import io.annals.store.commit.Committable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a job's committer keeps of a table in a checkpoint.
 *
 * @param position what the timelines in the same checkpoint reflect, pending commits included; null if that is unknown
 * @param pending commits that may not have been made yet, oldest first
 */
public record TableState(@Nullable CommitPosition position, List<Committable> pending) {
    public static final TableState NONE = new TableState(null, List.of());

    /** The state of a job whose timelines agree with the tables, and that has nothing pending. */
    public static TableState at(StoreSnapshot tables) {
        return new TableState(tables.position(), List.of());
    }

    /** The table's name, and then its state. A state with no position is kept too, since there may be timelines to remove. */
    public byte[] toBytes(String table) {
        ByteCursor out = new ByteCursor();
        out.writeText(table);
        out.writeBytes(position == null ? null : toBytes(position));
        return out.written();
    }

    public static Map.Entry<String, TableState> fromNamedBytes(byte[] bytes) {
        ByteCursor in = new ByteCursor(bytes);
        String table = in.readText();
        byte[] state = in.readBytesOrNull();
        return Map.entry(table, state == null ? NONE : fromBytes(state));
    }

    /** Reads a state with no name, as formats 1 and 2 have for a listed table. Format 1 has the position alone. */
    public static TableState fromBytes(byte[] bytes) {
        ByteCursor in = new ByteCursor(bytes);
        int format = in.readInt();
        if (format > StoredProperties.LATEST_FORMAT) {
            throw new UserException("This state has format " + format + ", which needs a newer Annals.");
        } else if (format < 3) {
            in.readInt(); // The length of the rest, as Flink's Sink V2 wrote it.
        }
        CommitPosition position = Json.read(in.readText(), CommitPosition.class);
        List<Committable> pending = new ArrayList<>();
        for (int left = format == 1 ? 0 : in.readInt(); left > 0; left--) {
            pending.add(Committable.read(format, in));
        }
        return new TableState(position, pending);
    }

    private byte[] toBytes(CommitPosition known) {
        ByteCursor out = new ByteCursor();
        out.writeInt(StoredProperties.LATEST_FORMAT);
        out.writeText(Json.write(known));
        out.writeInt(pending.size());
        pending.forEach(commit -> commit.write(out));
        return out.written();
    }
}
