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
    private static final int SHOWN_OF_MASK = 8;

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
        int end = text.length() <= MAX_LENGTH ? text.length() : text.offsetByCodePoints(MAX_LENGTH + 1, -1);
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
        return kind.name().toLowerCase(Locale.ROOT) + (changed ? " changed" : "");
    }

    public boolean isFolded() {
        return link == null
                && (kind == Kind.TEXT ? text.length() > SHORT || text.lines().count() > 3 : cut > 0);
    }

    /** The start of a mask or a folded text. */
    public String start() {
        String line = text.lines().findFirst().orElse("");
        return line.substring(
                        0,
                        line.offsetByCodePoints(
                                0,
                                Math.min(
                                        line.codePointCount(0, line.length()),
                                        kind == Kind.MASKED ? SHOWN_OF_MASK : SHORT / 3)))
                + "…";
    }

    /** Says what has been left out, if anything has. */
    public String remark() {
        return cut == 0 ? "" : "The download has " + Words.count(cut, "more character") + ".";
    }

    /** An instant's date and time of day, which are in UTC. */
    public String clock() {
        return text.replace("T", " ").replace("Z", "");
    }
}
