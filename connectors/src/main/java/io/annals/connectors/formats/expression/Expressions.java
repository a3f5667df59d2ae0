package io.annals.connectors.formats.expression;

import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.TimeZone;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** How text and settings are handed to Flink's SQL, and how its objections are worded. */
public final class Expressions {
    private Expressions() {}

    public static String quoted(String name) {
        return "`" + name.replace("`", "``") + "`";
    }

    public static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    /** Flink takes a fixed offset only in the form GMT+01:00. */
    public static ZoneId forFlink(ZoneId zone) {
        return ZoneId.of(
                zone.normalized().equals(ZoneOffset.UTC)
                        ? "UTC"
                        : TimeZone.getTimeZone(zone.normalized()).getID());
    }

    /** The innermost reason as one sentence or more, without the list of all tokens that the parser could have taken. */
    static String reason(Throwable error) {
        Throwable cause = ExceptionUtils.getThrowableList(error).stream()
                .filter(each -> each.getMessage() != null)
                .reduce((outer, inner) -> inner)
                .orElse(error);
        String reason = StringUtils.normalizeSpace(
                String.valueOf(cause.getMessage()).replaceAll("(?s)\\s*Was expecting.*", ""));
        return reason.endsWith(".") ? reason : reason + ".";
    }
}
