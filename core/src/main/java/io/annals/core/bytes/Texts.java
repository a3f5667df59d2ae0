package io.annals.core.bytes;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How a {@link ByteCursor} writes and reads texts. Most are the names of a few topics, files and tables, which come over and over. */
interface Texts {
    void write(String text, ByteCursor out);

    String read(ByteCursor in);

    /** Each text is its UTF-8. The last few are kept, so that they need not be converted again. */
    final class Spelt implements Texts {
        private static final int KEPT = 4;

        private final String[] texts = {"", "", "", ""};
        private final byte[][] bytes = {{}, {}, {}, {}};
        private int oldest;

        @Override
        public void write(String text, ByteCursor out) {
            int place = 0;
            while (place < KEPT && !texts[place].equals(text)) {
                place++;
            }
            out.writeBytes(bytes[place < KEPT ? place : keep(text, text.getBytes(UTF_8))]);
        }

        @Override
        public String read(ByteCursor in) {
            int length = in.skipBytes();
            int end = in.position();
            for (int place = 0; place < KEPT; place++) {
                if (Arrays.equals(bytes[place], 0, bytes[place].length, in.array(), end - length, end)) {
                    return texts[place];
                }
            }
            byte[] read = Arrays.copyOfRange(in.array(), end - length, end);
            return texts[keep(new String(read, UTF_8), read)];
        }

        private int keep(String text, byte[] utf8) {
            oldest = (oldest + 1) % KEPT;
            texts[oldest] = text;
            bytes[oldest] = utf8;
            return oldest;
        }
    }

    /** The first short texts get numbers, which only this object can read. Any other is a 0 and its UTF-8. */
    final class Numbered implements Texts {
        private static final int MAX_TEXTS = 4096;
        private static final int MAX_LENGTH = 300;

        private final List<String> texts = new ArrayList<>();
        private final Map<String, Integer> numbers = new HashMap<>();

        @Override
        public void write(String text, ByteCursor out) {
            Integer number = text.length() > MAX_LENGTH ? null : numbers.get(text);
            if (number == null && text.length() <= MAX_LENGTH && texts.size() < MAX_TEXTS) {
                texts.add(text);
                number = texts.size();
                numbers.put(text, number);
            }
            out.writeVarint(number == null ? 0 : number);
            if (number == null) {
                out.writeBytes(text.getBytes(UTF_8));
            }
        }

        @Override
        public String read(ByteCursor in) {
            int number = (int) in.readVarint();
            return number == 0 ? new String(in.readBytes(), UTF_8) : texts.get(number - 1);
        }
    }
}
