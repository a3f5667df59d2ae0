package io.annals.connectors.formats.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.formats.value.Ascii;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A place in the UTF-8 of some JSON, for {@link JsonScanner}. */
final class JsonTokens {
    /** What comes next is not what the scanner expects, or needs more than it can do. */
    static final class Unusual extends Exception {
        private Unusual() {
            super(null, null, false, false);
        }
    }

    @SuppressWarnings("StaticAssignmentOfThrowable") // It has no stack trace, and never leaves the scanner.
    static final Unusual UNUSUAL = new Unusual();

    private static final VarHandle EIGHT_BYTES =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long EACH_BYTE = 0x0101010101010101L;
    private static final byte[] TRUE = "true".getBytes(UTF_8);
    private static final byte[] FALSE = "false".getBytes(UTF_8);
    private static final byte[] NULL = "null".getBytes(UTF_8);
    private static final int MAX_NUMBER_LENGTH = 100;

    private byte[] json = {};
    private int at;
    private int end;

    void reset(byte[] bytes, int start, int limit) {
        json = bytes;
        at = start;
        end = limit;
    }

    int position() {
        return at;
    }

    byte[] bytesFrom(int start) {
        return Arrays.copyOfRange(json, start, at);
    }

    boolean isAtEnd() {
        peek();
        return at == end;
    }

    /** Passes over white space, and returns the next byte, or 0 at the end. */
    int peek() {
        for (; at < end; at++) {
            byte next = json[at];
            if (next > ' ' || (next != ' ' && next != '\n' && next != '\r' && next != '\t')) {
                return next;
            }
        }
        return 0;
    }

    /** Passes over a sign if that comes next, and returns whether it did. */
    boolean skip(char sign) {
        boolean found = peek() == sign;
        at += found ? 1 : 0;
        return found;
    }

    boolean skip(byte[] expected) {
        int length = expected.length;
        if (at + length > end) {
            return false;
        }
        // A call that compares arrays costs more than these few bytes do.
        for (int i = 0; i < length; i++) {
            if (json[at + i] != expected[i]) {
                return false;
            }
        }
        at += length;
        return true;
    }

    void expect(char sign) throws Unusual {
        if (!skip(sign)) {
            throw UNUSUAL;
        }
    }

    /** A raw value, or an {@link Ascii}. */
    @Nullable
    Object scalar() throws Unusual {
        int first = peek();
        if (first == '"') {
            return text();
        } else if (first < 'a') {
            return number();
        } else if (skip(NULL)) {
            return null;
        } else if (skip(first == 't' ? TRUE : FALSE)) {
            return first == 't';
        }
        throw UNUSUAL;
    }

    private Object text() throws Unusual {
        int start = ++at;
        skipPlainAscii();
        if (at < end && json[at] == '"') {
            return new Ascii(json, start, at++ - start, true);
        }
        StringBuilder text = new StringBuilder();
        for (; at < end; skipPlainAscii()) {
            if (json[at] < 0) {
                at++;
                continue;
            }
            String piece = new String(json, start, at - start, UTF_8);
            // Java puts the replacement character where bytes are no UTF-8.
            if (piece.indexOf('\uFFFD') >= 0 || json[at] < ' ') {
                break;
            } else if (json[at++] == '"') {
                return text.isEmpty() ? piece : text.append(piece).toString();
            }
            text.append(piece).append(escaped());
            start = at;
        }
        throw UNUSUAL;
    }

    /** Moves on to the next quote, backslash, control character or byte that is not ASCII. */
    private void skipPlainAscii() {
        int next = at;
        for (; next + Long.BYTES <= end; next += Long.BYTES) {
            long word = (long) EIGHT_BYTES.get(json, next);
            // Each subtraction borrows at the first byte that it is looking for.
            long found = (word
                            | (word - ' ' * EACH_BYTE)
                            | ((word ^ ('"' * EACH_BYTE)) - EACH_BYTE)
                            | ((word ^ ('\\' * EACH_BYTE)) - EACH_BYTE))
                    & (EACH_BYTE << 7);
            if (found != 0) {
                at = next + Long.numberOfTrailingZeros(found) / Byte.SIZE;
                return;
            }
        }
        while (next < end && json[next] >= ' ' && json[next] != '"' && json[next] != '\\') {
            next++;
        }
        at = next;
    }

    private char escaped() throws Unusual {
        int letter = at < end ? json[at++] : 0;
        int simple = "\"\\/bfnrt".indexOf(letter);
        if (simple >= 0) {
            return "\"\\/\b\f\n\r\t".charAt(simple);
        }
        int code = letter == 'u' && at + 4 <= end ? 0 : -1;
        for (int digit = 0; digit < 4 && code >= 0; digit++) {
            code = code << 4 | Character.digit(json[at++], 16);
        }
        if (code < 0) {
            throw UNUSUAL;
        }
        return (char) code;
    }

    private Object number() throws Unusual {
        int start = at;
        boolean negative = skip('-');
        int first = at;
        long value = digits();
        int wholeEnd = at;
        if (at < end && json[at] == '.') {
            at++;
            digits();
        }
        if (at < end && (json[at] == 'e' || json[at] == 'E')) {
            at += at + 1 < end && (json[at + 1] == '+' || json[at + 1] == '-') ? 2 : 1;
            digits();
        }
        if ((json[first] == '0' && wholeEnd > first + 1) || at - start > MAX_NUMBER_LENGTH) {
            throw UNUSUAL;
        }
        return at == wholeEnd && at - start < JsonValues.LONG_DIGITS && !(negative && value == 0)
                ? (Object) (negative ? -value : value)
                : new Ascii(json, start, at - start, false);
    }

    /** Passes over at least one digit, and returns what they come to if that fits. */
    private long digits() throws Unusual {
        long value = 0;
        int next = at;
        for (; next < end && json[next] >= '0' && json[next] <= '9'; next++) {
            value = 10 * value + (json[next] - '0');
        }
        if (next == at) {
            throw UNUSUAL;
        }
        at = next;
        return value;
    }
}
