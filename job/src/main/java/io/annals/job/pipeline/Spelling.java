package io.annals.job.pipeline;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.function.Function;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Suggests what a misspelt name was meant to be. */
public final class Spelling {
    private Spelling() {}

    /** A sentence that names the nearest choice, or all of them if none is near. */
    public static String hint(String given, Collection<String> choices) {
        Function<String, Integer> distance = choice -> LevenshteinDistance.getDefaultInstance()
                .apply(given.toLowerCase(Locale.ROOT), choice.toLowerCase(Locale.ROOT));
        return choices.stream()
                .min(Comparator.comparing(distance))
                .filter(nearest -> distance.apply(nearest) <= Math.max(2, given.length() / 3))
                .map(nearest -> "Did you mean '" + nearest + "'?")
                .orElse("Use one of: " + String.join(", ", choices) + ".");
    }
}
