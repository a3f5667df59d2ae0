package io.annals.ui.page;

import static java.util.stream.Collectors.joining;

import io.annals.job.text.SafeText;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A call of {@code annals}, as it is typed into bash or zsh. Users' text in it stays one word, whatever it holds. */
public record ShellCommand(List<String> words) {
    private static final Pattern PLAIN = Pattern.compile("[\\w./:+-][\\w./:=,+@-]*");

    public ShellCommand add(String... more) {
        return new ShellCommand(Stream.concat(words.stream(), Stream.of(more)).toList());
    }

    /** The command with an option, unless its value is null. */
    public ShellCommand option(String name, @Nullable String value) {
        return value == null ? this : value.startsWith("-") ? add(name + "=" + value) : add(name, value);
    }

    /** The command with an option once for each value. */
    public ShellCommand options(String name, List<String> values) {
        ShellCommand command = this;
        for (String value : values) {
            command = command.option(name, value);
        }
        return command;
    }

    public String text() {
        return words.stream().map(ShellCommand::quoted).collect(joining(" ", "annals ", ""));
    }

    private static String quoted(String word) {
        if (PLAIN.matcher(word).matches()) {
            return word;
        } else if (word.chars().noneMatch(SafeText::isUnsafe)) {
            return "'" + word.replace("'", "'\\''") + "'";
        }
        return "$'" + SafeText.line(word.replace("\\", "\\\\").replace("'", "\\'")) + "'";
    }
}
