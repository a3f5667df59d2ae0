package io.annals.core.journal;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.row.Micros;
import java.io.Serializable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a tool for change data capture says of an entry, beside its time and its position in the log.
 *
 * @param source where the row's key is unique: a {@link SourceTable#name} or, in MongoDB, the {@linkplain #ofIdType type} of
 *     its id. Null if the event does not say.
 * @param sentAt the connector's clock, for PostgreSQL's snapshot reads and for the first transaction that it streams, whose
 *     positions do not tell which came first. Otherwise {@link Micros#NONE}.
 * @param hasPlaceholder whether the source left out a large value that had not changed. It is not stored.
 */
public record Capture(Role role, @Nullable String source, long sentAt, boolean hasPlaceholder) implements Serializable {
    private static final String ID_TYPE = "_id of the type ";
    private static final Role[] ROLES = Role.values();

    /** How the row was captured. The labels are stored. */
    public enum Role {
        STREAM("stream"),
        /** An insert in a database where, inside a transaction, two rows may have one key. */
        CREATION("creation"),
        SNAPSHOT("snapshot"),
        /** A read of MySQL, whose snapshots write JSON with spaces that its binlog lacks. */
        MYSQL_SNAPSHOT("mysql-snapshot");

        private final String label;

        Role(String label) {
            this.label = label;
        }

        public static Role of(String label) {
            return Stream.of(ROLES)
                    .filter(role -> role.label.equals(label))
                    .findAny()
                    .orElseThrow();
        }

        public String label() {
            return label;
        }

        public boolean isSnapshot() {
            return this == SNAPSHOT || this == MYSQL_SNAPSHOT;
        }
    }

    /** For an event that says nothing more. */
    public static Capture of(Role role) {
        return new Capture(role, null, Micros.NONE, false);
    }

    /** The source of a MongoDB document whose id has a type, such as ObjectId. */
    public static String ofIdType(String type) {
        return ID_TYPE + type;
    }

    public boolean hasIdType() {
        return source != null && source.startsWith(ID_TYPE);
    }

    public Capture withPlaceholder() {
        return new Capture(role, source, sentAt, true);
    }

    @SuppressWarnings("EnumOrdinal") // These bytes only travel between tasks.
    void write(ByteCursor out) {
        out.writeByte(role.ordinal() * 8
                + (source != null ? 4 : 0)
                + (sentAt != Micros.NONE ? 2 : 0)
                + (hasPlaceholder ? 1 : 0));
        if (source != null) {
            out.writeText(source);
        }
        if (sentAt != Micros.NONE) {
            out.writeLong(sentAt);
        }
    }

    static Capture read(ByteCursor in) {
        int flags = in.readByte();
        return new Capture(
                ROLES[flags / 8],
                (flags & 4) != 0 ? in.readText() : null,
                (flags & 2) != 0 ? in.readLong() : Micros.NONE,
                (flags & 1) != 0);
    }
}
