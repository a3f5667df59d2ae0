package io.annals.connectors.formats.json;

import io.annals.connectors.formats.value.Ascii;
import io.annals.connectors.formats.value.FieldNames;
import io.annals.connectors.formats.value.RecordMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the JSON objects of one input, which mostly have the names of those before. It compares a name's bytes with the expected ones instead of decoding it,
 * and builds no hash table. Its raw values equal those of {@link JsonValues}, to which it leaves all that is faulty or unusual. Not safe for two threads at once.
 */
public final class JsonScanner {
    private static final int MAX_DEPTH = 16;
    private static final int MAX_REMEMBERED_NAMES = 2000;

    /** Where more names than this have followed one, the names are probably data. */
    private static final int MAX_SUCCESSORS = 32;

    private static final int MAX_NAME_BYTES = 256;

    /** A name at its place in an object: it stands for all names up to there. */
    private static final class Name {
        final @Nullable Name before;
        final String text;

        /** As it is written, with its quotes. */
        final byte[] bytes;

        final int count;
        Name[] successors = {};

        /** The start of the objects in this name's value. */
        @Nullable
        Name inside;

        /** Those of an object that ends here. */
        @Nullable
        FieldNames all;

        Name(@Nullable Name before, String text, byte[] bytes) {
            this.before = before;
            this.text = text;
            this.bytes = bytes;
            count = before == null ? 0 : before.count + 1;
        }

        static Name start() {
            return new Name(null, "", new byte[0]);
        }

        List<String> path() {
            String[] names = new String[count];
            for (Name name = this; name.before != null; name = name.before) {
                names[name.count - 1] = name.text;
            }
            return List.of(names);
        }
    }

    private final JsonTokens in = new JsonTokens();
    private Name root = Name.start();
    private int remembered;

    /** The values of the objects that have begun and not ended. */
    private @Nullable Object[] stack = new Object[64];

    private int height;

    /** The object that some bytes hold, or null if they are to be left to {@link JsonValues}. */
    public @Nullable RecordMap read(byte[] json, int start, int end) {
        if (remembered > MAX_REMEMBERED_NAMES) {
            root = Name.start();
            remembered = 0;
        }
        height = 0;
        in.reset(json, start, end);
        try {
            RecordMap record = in.skip('{') ? object(root, 0) : null;
            return in.isAtEnd() ? record : null;
        } catch (JsonTokens.Unusual e) {
            return null;
        }
    }

    private RecordMap object(Name start, int depth) throws JsonTokens.Unusual {
        int base = height;
        Name name = start;
        if (!in.skip('}')) {
            do {
                name = successor(name);
                in.expect(':');
                Object value = value(name, depth);
                stack = height < stack.length ? stack : Arrays.copyOf(stack, 2 * height);
                stack[height++] = value;
            } while (in.skip(','));
            in.expect('}');
        }
        name.all = name.all == null ? new FieldNames(name.path()) : name.all;
        RecordMap record = new RecordMap(name.all, Arrays.copyOfRange(stack, base, height));
        height = base;
        return record;
    }

    private @Nullable Object value(Name of, int depth) throws JsonTokens.Unusual {
        int first = in.peek();
        if (first != '{' && first != '[') {
            return in.scalar();
        } else if (depth == MAX_DEPTH) {
            throw JsonTokens.UNUSUAL;
        } else if (in.skip('{')) {
            of.inside = of.inside == null ? Name.start() : of.inside;
            return object(of.inside, depth + 1);
        }
        in.expect('[');
        List<@Nullable Object> list = new ArrayList<>();
        if (!in.skip(']')) {
            do {
                list.add(Ascii.raw(value(of, depth + 1)));
            } while (in.skip(','));
            in.expect(']');
        }
        return list;
    }

    private Name successor(Name of) throws JsonTokens.Unusual {
        in.peek();
        for (Name known : of.successors) {
            if (in.skip(known.bytes)) {
                return known;
            }
        }
        int start = in.position();
        if (of.successors.length == MAX_SUCCESSORS
                || ++remembered > MAX_REMEMBERED_NAMES
                || !(Ascii.raw(in.scalar()) instanceof String text)
                || in.position() - start > MAX_NAME_BYTES
                || of.path().contains(text)) {
            throw JsonTokens.UNUSUAL;
        }
        Name next = new Name(of, text, in.bytesFrom(start));
        of.successors = Arrays.copyOf(of.successors, of.successors.length + 1);
        of.successors[of.successors.length - 1] = next;
        return next;
    }
}
