package io.annals.ui.view;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import io.annals.core.Pools;
import io.annals.job.cli.common.CommandContext;
import io.annals.job.engine.Failures;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.text.SafeText;
import io.annals.ui.page.Address;
import io.annals.ui.page.Question;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/**
 * Answers addresses with pages and downloads.
 *
 * @param file the pipeline file, as the user has named it
 * @param pipeline gives the pipeline as its file has it now
 */
public record Site(String file, Supplier<Pipeline> pipeline, CommandContext cli) {
    static final String DOWNLOAD = "download";

    private static final TemplateEngine TEMPLATES = TemplateEngine.createPrecompiled(ContentType.Html);

    /** An answer's HTTP status, and all of its page that comes after the {@link #top}. */
    public record Page(int status, String main) {}

    public static boolean isDownload(Address address) {
        return address.get(DOWNLOAD) != null;
    }

    /** The start of a page, which needs no query. */
    public String top(Address address, boolean slow) {
        Map<String, @Nullable Object> values = new HashMap<>();
        values.put("file", file);
        values.put("section", Section.at(address).orElse(null));
        values.put("table", address.get(Visit.TABLE));
        values.put("slow", slow);
        StringOutput html = new StringOutput();
        TEMPLATES.render("top.jte", values, html);
        return "<!doctype html>\n<html lang=\"en\">\n" + html;
    }

    /**
     * Returns a page, or nothing once it has written a whole download.
     *
     * @param download gives where to write a file of some name
     */
    public Optional<Page> answer(Address address, Function<String, Writer> download) {
        Section section = Section.at(address).orElse(null);
        if (section == null) {
            return problem(HttpStatus.NOT_FOUND_404, "There is no such view", "Start again from Tables.");
        }
        try (Visit visit = new Visit(this, address.without(DOWNLOAD))) {
            View view = section.open(visit);
            if (visit.isValid() && isDownload(address)) {
                write(view.question(requireNonNull(address.get(DOWNLOAD))), visit, download);
                return Optional.empty();
            } else if (visit.isValid()) {
                view.load();
            }
            StringOutput html = new StringOutput();
            TEMPLATES.render(section.name().toLowerCase(Locale.ROOT) + ".jte", view, html);
            return Optional.of(
                    new Page(visit.isValid() ? HttpStatus.OK_200 : HttpStatus.BAD_REQUEST_400, html.toString()));
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException | LinkageError | VirtualMachineError e) {
            Pools.stopIfInterrupted();
            return failed(e);
        }
    }

    /** A message as the page shows it: without secrets, and without characters that would reorder a line. */
    String worded(String message) {
        return SafeText.lines(cli.console().worded(message));
    }

    /** The printer is not closed after a failure, since that would send the part that it has. */
    private static void write(Question question, Visit visit, Function<String, Writer> download) {
        String table = requireNonNullElse(visit.address.get(Visit.TABLE), "annals");
        PrintWriter out = new PrintWriter(download.apply(table + "-" + question.name() + ".csv"));
        Printer printer = Printer.of(Printer.Format.CSV, out, () -> {});
        question.answer().accept(printer);
        printer.flush();
    }

    private Optional<Page> failed(Throwable error) {
        RuntimeException explained = Failures.explain(error);
        if (explained == null) {
            String message = cli.logFailure(error);
            cli.say(message);
            return problem(HttpStatus.INTERNAL_SERVER_ERROR_500, "The query has failed", message);
        }
        String message = requireNonNull(explained.getMessage());
        return Failures.isRetryable(explained)
                ? problem(
                        HttpStatus.SERVICE_UNAVAILABLE_503,
                        "The tables cannot be reached just now",
                        message + "\nReload this page to try again.")
                : problem(HttpStatus.BAD_REQUEST_400, "This cannot be answered", message);
    }

    private Optional<Page> problem(int status, String heading, String message) {
        StringOutput html = new StringOutput();
        TEMPLATES.render("problem.jte", Map.<String, Object>of("heading", heading, "message", worded(message)), html);
        return Optional.of(new Page(status, html.toString()));
    }
}
