package io.annals.store.data;

import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.relocated.com.google.common.hash.Hashing;

/**
 * A range of Flink's key groups, ends included. The name of a file that Annals has sorted by key says which range its
 * keys are from, so that a subtask can pass over the others' files.
 */
public record KeyGroups(int first, int last) implements Serializable {
    /** The number of key groups is part of every savepoint, so it can never change. */
    public static final int COUNT = 360;

    public static final KeyGroups ALL = new KeyGroups(0, COUNT - 1);

    private static final Pattern IN_NAME = Pattern.compile("-keys(\\d{1,3})to(\\d{1,3})-annals-[^/]*$");

    /** The range that Flink gives to one of so many subtasks. */
    public static KeyGroups ofSubtask(int index, int subtasks) {
        return new KeyGroups((index * COUNT + subtasks - 1) / subtasks, ((index + 1) * COUNT - 1) / subtasks);
    }

    /** The group that Flink puts a key in: the absolute value of the MurmurHash3 of its hash code, modulo the count. */
    public static int groupOf(Key key) {
        int hash = Hashing.murmur3_32_fixed().hashInt(key.hashCode()).asInt();
        return hash == Integer.MIN_VALUE ? 0 : Math.abs(hash) % COUNT;
    }

    /** The one of so many subtasks that has a key. */
    public static int subtaskOf(Key key, int subtasks) {
        return groupOf(key) * subtasks / COUNT;
    }

    /** Whether a file may have keys of more than one of so many subtasks, so that none owns it. */
    public static boolean isMixed(DataFile file, int subtasks) {
        return !ofSubtask(of(file).first * subtasks / COUNT, subtasks).owns(file);
    }

    public boolean owns(DataFile file) {
        return span(of(file)).equals(this);
    }

    /** None for a file of format 1 or of another engine, which may have any keys in any order. */
    public static Optional<KeyGroups> ofSorted(DataFile file) {
        Matcher name = IN_NAME.matcher(file.location());
        return name.find()
                ? Optional.of(new KeyGroups(Integer.parseInt(name.group(1)), Integer.parseInt(name.group(2))))
                : Optional.empty();
    }

    public static KeyGroups of(DataFile file) {
        return ofSorted(file).orElse(ALL);
    }

    /** One made-up key for each key group, by which a message reaches every subtask at any parallelism. */
    public static List<Key> oneKeyEach() {
        Map<Integer, Key> byGroup = new HashMap<>();
        for (int number = 0; byGroup.size() < COUNT; number++) {
            Key key = new Key(ByteBuffer.allocate(Integer.BYTES).putInt(number).array());
            byGroup.putIfAbsent(groupOf(key), key);
        }
        return List.copyOf(byGroup.values());
    }

    public boolean contains(Key key) {
        return size() == COUNT || contains(groupOf(key));
    }

    private boolean contains(int group) {
        return first <= group && group <= last;
    }

    /** Tells by its name whether a file may have any of some keys. */
    public static Predicate<DataFile> mayHoldAny(KeySelection keys) {
        if (!(keys instanceof KeySelection.Listed listed)) {
            return file -> true;
        }
        BitSet wanted = new BitSet();
        listed.keys().forEach(key -> wanted.set(groupOf(key)));
        return file -> !wanted.get(of(file).first, of(file).last + 1).isEmpty();
    }

    public int size() {
        return last - first + 1;
    }

    public boolean overlaps(KeyGroups other) {
        return first <= other.last && other.first <= last;
    }

    /** Those of some files that may have keys of these groups. */
    public List<DataFile> filesAmong(List<DataFile> files) {
        return files.stream().filter(file -> of(file).overlaps(this)).toList();
    }

    public KeyGroups span(KeyGroups other) {
        return new KeyGroups(Math.min(first, other.first), Math.max(last, other.last));
    }

    public String inName() {
        return "keys" + first + "to" + last + "-";
    }
}
