package io.annals.connectors.formats.value;

import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A record's raw values by their names. It is just an array, since it shares the names with other records, and it cannot be changed. */
public final class RecordMap extends AbstractMap<String, @Nullable Object> {
    private final FieldNames names;
    private final @Nullable Object[] values;

    /** A value may be an {@link Ascii}, which becomes a raw value when it is first asked for. */
    public RecordMap(FieldNames names, @Nullable Object[] values) {
        this.names = names;
        this.values = values;
    }

    /** The names in any map of a record. */
    public static List<String> namesOf(Map<?, ?> record) {
        return record instanceof RecordMap named
                ? named.names()
                : record.keySet().stream().map(String::valueOf).toList();
    }

    /** The same list for all records that share their names. */
    public List<String> names() {
        return names.list();
    }

    /** The values in the order of the names, of which any may still be an {@link Ascii}. */
    public List<@Nullable Object> valuesOrBytes() {
        return Arrays.asList(values);
    }

    /** The record with another value for a name. Nothing is added or replaced where the record has no value. */
    public RecordMap with(String name, Function<Object, @Nullable Object> change) {
        int place = names.placeOf(name);
        Object value = place < 0 ? null : valueAt(place);
        Object changed = value == null ? null : change.apply(value);
        if (changed == value) {
            return this;
        }
        @Nullable Object[] copy = values.clone();
        copy[place] = changed;
        return new RecordMap(names, copy);
    }

    @Override
    public List<@Nullable Object> values() {
        for (int place = 0; place < values.length; place++) {
            values[place] = Ascii.raw(values[place]);
        }
        return Arrays.asList(values);
    }

    @Override
    public @Nullable Object get(@Nullable Object name) {
        int place = names.placeOf(name);
        return place < 0 ? null : valueAt(place);
    }

    @Override
    public boolean containsKey(@Nullable Object name) {
        return names.placeOf(name) >= 0;
    }

    @Override
    public int size() {
        return values.length;
    }

    @Override
    public Set<Entry<String, @Nullable Object>> entrySet() {
        return new AbstractSet<>() {
            @Override
            public Iterator<Entry<String, @Nullable Object>> iterator() {
                return IntStream.range(0, values.length)
                        .<Entry<String, @Nullable Object>>mapToObj(
                                place -> new SimpleImmutableEntry<>(names.list().get(place), valueAt(place)))
                        .iterator();
            }

            @Override
            public int size() {
                return values.length;
            }
        };
    }

    private @Nullable Object valueAt(int place) {
        if (values[place] instanceof Ascii) {
            values[place] = Ascii.raw(values[place]);
        }
        return values[place];
    }
}
