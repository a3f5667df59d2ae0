package io.annals.job.cli;

/** Makes users' text safe to print: nothing in it can move the cursor, recolour a terminal or reorder a line. */
final class SafeText {
    private SafeText() {}

    static boolean isUnsafe(int character) {
        return Character.isISOControl(character)
                || (character >= 0x2028 && character <= 0x202E)
                || (character >= 0x2066 && character <= 0x2069);
    }

    /** The text on one line. */
    static String line(String text) {
        return escape(text, "");
    }

    /** The text with its line ends. */
    static String lines(String text) {
        return escape(text, "\n");
    }

    /** Writes unsafe characters as escapes, but for the given ones. */
    static String escape(String text, String kept) {
        StringBuilder safe = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (!isUnsafe(next) || kept.indexOf(next) >= 0) {
                safe.append(next);
            } else {
                safe.append(
                        next == '\n'
                                ? "\\n"
                                : next == '\t' ? "\\t" : next == '\r' ? "\\r" : String.format("\\u%04x", (int) next));
            }
        }
        return safe.toString();
    }
}
