package io.annals.ui.page;

import io.annals.core.Words;
import io.annals.core.row.Display;
import io.annals.job.text.SafeText;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A value as a page shows it.
 *
 * @param cut how many characters of a very long text are left out
 * @param parts the values of several columns, by their names
 * @param changed whether it differs from the value before it
 */
public record Cell(
        Kind kind,
        String text,
        int cut,
        Map<String, Cell> parts,
        @Nullable Address link,
        boolean changed) {
    public static final Cell BLANK = new Cell(Kind.BLANK, "–", 0, Map.of(), null, false);

    public static final Cell NO_END = new Cell(Kind.BLANK, "no end", 0, Map.of(), null, false);

    /** A longer text is folded. */
    private static final int SHORT = 120;

    private static final int MAX_LENGTH = 2000;

    /** How a value looks. */
    public enum Kind {
        NULL,
        EMPTY,
        MASKED,
        INSTANT,
        NUMBER,
        /** Users' text, in which every space counts. */
        TEXT,
        /** Sentences, which may wrap. */
        PROSE,
        PARTS,
        /** No value, but a dash or a remark of Annals' own. */
        BLANK
    }

    /** A value as {@link Display#of} gives it. The kind is that of its column's text. */
    public static Cell of(@Nullable Object value, Kind kind) {
        String text = value == null ? "" : Display.text(value);
        int end = prefix(text, MAX_LENGTH).length();
        Kind own =
                value == null ? Kind.NULL : text.isEmpty() ? Kind.EMPTY : value instanceof Number ? Kind.NUMBER : kind;
        return new Cell(own, SafeText.lines(text.substring(0, end)), text.length() - end, Map.of(), null, false);
    }

    /** The same for one of Annals' own columns, in which null says nothing about the user's data. */
    public static Cell own(@Nullable Object value, Kind kind) {
        return value == null ? BLANK : of(value, kind);
    }

    public static Cell ofParts(Map<String, Cell> parts) {
        return new Cell(Kind.PARTS, "", 0, parts, null, false);
    }

    public static Cell ofTime(long micros) {
        return own(Display.time(micros), Kind.INSTANT);
    }

    public Cell linkedTo(@Nullable Address address) {
        return new Cell(kind, text, cut, parts, address, changed);
    }

    public Cell marked(boolean asChanged) {
        return new Cell(kind, text, cut, parts, link, asChanged);
    }

    public String style() {
        return kind.name().toLowerCase(Locale.ROOT);
    }

    public boolean isFolded() {
        return link == null
                && (kind == Kind.TEXT ? text.length() > SHORT || text.lines().count() > 3 : cut > 0);
    }

    /** Whether it starts or ends with a space, which would not show by itself. */
    public boolean isPadded() {
        return kind == Kind.TEXT && !text.equals(text.strip());
    }

    /** The start of a folded text. */
    public String start() {
        return prefix(text.lines().findFirst().orElse(""), SHORT / 3) + "…";
    }

    /** Says what has been left out, if anything has. */
    public String remark() {
        return cut == 0 ? "" : "The download has " + Words.count(cut, "more character") + ".";
    }

    /** An instant's date and time of day, which are in UTC. */
    public String clock() {
        return text.replace("T", " ").replace("Z", "");
    }

    /** At most so many of a text's first characters, and no half of one. */
    private static String prefix(String text, int length) {
        return text.length() <= length ? text : text.substring(0, text.offsetByCodePoints(length + 1, -1));
    }
}
