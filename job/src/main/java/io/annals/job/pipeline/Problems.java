package io.annals.job.pipeline;

import static java.util.stream.Collectors.joining;

import io.annals.core.problem.Secrets;
import io.annals.core.problem.UsageException;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.IntFunction;

/** The mistakes found in a file so far, to be reported together. */
final class Problems {
    private record Problem(int line, String text) {}

    private final String file;
    private final IntFunction<String> place;
    private final Set<Problem> found = new LinkedHashSet<>();

    /** The function says how messages name a line of the file. */
    Problems(String file, IntFunction<String> place) {
        this.file = file;
        this.place = place;
    }

    String file() {
        return file;
    }

    String place(int line) {
        return place.apply(line);
    }

    void add(int line, String text) {
        found.add(new Problem(line, text));
    }

    void throwIfAny(Secrets secrets) {
        if (!found.isEmpty()) {
            throw new UsageException(secrets.hide(found.stream()
                    .sorted(Comparator.comparingInt(Problem::line))
                    .map(problem -> place.apply(problem.line) + ": " + problem.text)
                    .collect(joining("\n"))));
        }
    }
}
