package io.annals.core.row;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The keys that a reader wants. */
public interface KeySelection extends Serializable {
    KeySelection ALL = new All();

    boolean contains(Key key);

    /** The bytes of all values that one of the key's columns can have, if those are known. They serve to skip pages. */
    Optional<List<byte[]>> values(int keyColumn);

    /** Every key. */
    record All() implements KeySelection {
        @Override
        public boolean contains(Key key) {
            return true;
        }

        @Override
        public Optional<List<byte[]>> values(int keyColumn) {
            return Optional.empty();
        }
    }

    /** Just these keys. */
    record Listed(Set<Key> keys) implements KeySelection {
        @Override
        public boolean contains(Key key) {
            return keys.contains(key);
        }

        @Override
        public Optional<List<byte[]>> values(int keyColumn) {
            return Optional.of(keys.stream()
                    .map(key -> Cells.at(key.row(), keyColumn).copy())
                    .toList());
        }
    }
}
