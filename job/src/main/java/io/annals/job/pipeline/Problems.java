package io.annals.job.pipeline;

import static java.util.stream.Collectors.joining;

import io.annals.core.problem.Secrets;
import io.annals.core.problem.UsageException;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Set;

/** The mistakes found in a file so far, to be reported together. */
final class Problems {
    private record Problem(int line, String text) {}

    /** Whether the settings have lines to point to. */
    enum Lines {
        NUMBERED,
        NONE
    }

    private final String file;
    private final Lines lines;
    private final Set<Problem> found = new LinkedHashSet<>();

    Problems(String file, Lines lines) {
        this.file = file;
        this.lines = lines;
    }

    String file() {
        return file;
    }

    void add(int line, String text) {
        found.add(new Problem(line, text));
    }

    void throwIfAny(Secrets secrets) {
        if (!found.isEmpty()) {
            throw new UsageException(secrets.hide(found.stream()
                    .sorted(Comparator.comparingInt(Problem::line))
                    .map(problem -> file + (lines == Lines.NONE ? "" : ":" + problem.line) + ": " + problem.text)
                    .collect(joining("\n"))));
        }
    }
}
