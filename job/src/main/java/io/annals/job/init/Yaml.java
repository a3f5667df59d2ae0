package io.annals.job.init;

import static java.util.stream.Collectors.joining;

import io.annals.core.Json;
import io.annals.core.problem.Secrets;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** Writes the parts of a draft so that the input's text stays text. */
public final class Yaml {
    static final String GUESSED = "  # guessed";
    private static final Pattern PLAIN = Pattern.compile("(?!(?i:null|true|false)$)[A-Za-z][\\w.<>()`,* -]*(?<! )");

    private Yaml() {}

    /** A secret is written as a variable, so that the file can be shared. */
    public static void section(String name, Map<String, String> properties, StringJoiner out) {
        if (!properties.isEmpty()) {
            out.add(name + ":");
            properties.forEach((key, value) -> {
                boolean secret = !Secrets.NONE.and(Map.of(key, value)).values().isEmpty();
                out.add("  " + scalar(key) + ": "
                        + (secret ? "${" + key.toUpperCase(Locale.ROOT).replaceAll("\\W", "_") + "}" : scalar(value)));
            });
        }
    }

    public static String scalar(String text) {
        return PLAIN.matcher(text).matches() ? text : quoted(text);
    }

    public static String quoted(String text) {
        return Json.write(text.replaceAll("\\$(?=\\{\\w+})", "\\$\\$"));
    }

    static String list(Collection<String> texts) {
        return texts.stream()
                .map(text -> text.contains(",") ? quoted(text) : scalar(text))
                .collect(joining(", ", "[", "]"));
    }

    /** The comment that marks a guess. The evidence must be one line. */
    static String guessed(String evidence) {
        return GUESSED + ": " + evidence;
    }
}
