package io.annals.ui.page;

import io.annals.job.query.ResultWriter;
import java.util.function.Consumer;

/**
 * Something that a view asks, and that a command answers in the same rows.
 *
 * @param name tells its download from the view's others
 * @param label says what the answer is
 */
public record Question(String name, String label, ShellCommand command, Consumer<ResultWriter> answer) {}
