package io.annals.job.query;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes the rows of a result. Values are as {@link Display#of} gives them. */
public interface ResultWriter {
    /** Comes once, before any row. */
    void columns(List<String> names);

    void row(List<? extends @Nullable Object> values);

    /** Passes on the rows so far, since no more may come for long. */
    default void flush() {}

    /** A whole result that is one text of several lines, such as a plan. */
    default void text(String name, String lines) {
        columns(List.of(name));
        row(List.of(lines));
    }
}
