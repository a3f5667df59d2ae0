package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;

import io.annals.connectors.files.xlsx.SheetReader;
import io.annals.connectors.files.xlsx.XlsxBook;
import io.annals.connectors.files.xlsx.XlsxBook.Sheet;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.core.problem.UserException;
import io.annals.core.row.Names;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Scanner;
import java.util.function.Predicate;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads one sheet of a workbook, row by row, from a temporary copy. */
final class XlsxRows extends Grid {
    /** The setting does not say which sheet is meant. */
    private static final class NoSuchSheet extends UserException {
        final String first;

        NoSuchSheet(String problem, List<String> sheets) {
            super(problem + ". Name one in xlsx.sheet: " + String.join(", ", sheets) + ".");
            first = sheets.isEmpty() ? "" : sheets.get(0);
        }
    }

    private static final String COMPOUND_FILE = "\u00d0\u00cf\u0011\u00e0";
    private static final String ENCRYPTED = new String("EncryptedPackage".getBytes(UTF_16LE), ISO_8859_1);

    private final Path copy;
    private final XlsxBook book;
    private final Sheet sheet;

    XlsxRows(SourceFile file, FileOptions options, ExpectedHeader expected) throws IOException {
        super(file, options.csv(), expected);
        copy = Files.createTempFile("annals-workbook", null);
        XlsxBook opened = null;
        try (InputStream in = file.unpacked();
                OutputStream out = Files.newOutputStream(copy)) {
            in.transferTo(out);
            checkIsZip();
            opened = new XlsxBook(file.name(), copy);
            book = opened;
            sheet = pick(options.sheet());
        } catch (IOException | RuntimeException e) {
            IOUtils.closeQuietly(opened);
            Files.delete(copy);
            throw e instanceof UserException refusal ? refusal : file.unreadable(e);
        }
    }

    static Optional<String> firstOfSeveralSheets(SourceFile file) {
        try {
            new XlsxRows(file, FileOptions.DEFAULTS, ExpectedHeader.UNKNOWN).close();
            return Optional.empty();
        } catch (NoSuchSheet e) {
            return Optional.of(e.first);
        } catch (IOException e) {
            throw file.unreadable(e);
        }
    }

    @Override
    @Nullable
    Header findHeader() throws IOException {
        return settings.header() != null
                ? new Header(",", 0, settings.header())
                : headerOf(sheet).orElse(null);
    }

    private Optional<Header> headerOf(Sheet of) throws IOException {
        List<Row> early = new ArrayList<>();
        parse(of, row -> early.add(row) && early.size() < ROWS_BEFORE_HEADER);
        return headerAmong(early).map(row -> Header.of(",", row));
    }

    /** A spreadsheet program wraps a workbook that has a password in a file of the kind that .xls is. */
    private void checkIsZip() throws IOException {
        try (Scanner bytes = new Scanner(copy, ISO_8859_1)) {
            if (bytes.findWithinHorizon(COMPOUND_FILE, COMPOUND_FILE.length()) != null) {
                throw new UserException(
                        file.name()
                                + (bytes.findWithinHorizon(ENCRYPTED, 0) != null
                                        ? " has a password. Open it, and save a copy that has none."
                                        : " is in the old format, .xls, whatever its name says. Open it, and save it as .xlsx."));
            }
        }
    }

    @Override
    void parse(String delimiter, Predicate<Row> goOn) throws IOException {
        parse(sheet, goOn);
    }

    /** Cells have places, so one that is missing or stands beside the table shifts no other. */
    @Override
    void check(Header header, Row row) {}

    @Override
    public void close() throws IOException {
        book.close();
        Files.delete(copy);
    }

    private Sheet pick(@Nullable String name) throws IOException {
        List<Sheet> filled = new ArrayList<>();
        for (Sheet each : book.sheets()) {
            if (name != null && Names.fold(each.name()).equals(Names.fold(name))) {
                return each;
            } else if (each.visible()) {
                parse(each, row -> !filled.add(each));
            }
        }
        List<Sheet> keyed = new ArrayList<>();
        for (Sheet each : name == null && filled.size() > 1 ? filled : List.<Sheet>of()) {
            headerOf(each).filter(header -> expected.hasKey(header.names())).ifPresent(header -> keyed.add(each));
        }
        if (keyed.size() == 1) {
            return keyed.get(0);
        } else if (name != null || filled.size() > 1) {
            throw new NoSuchSheet(
                    file.name()
                            + (name != null
                                    ? " has no sheet " + name
                                    : keyed.isEmpty() ? " has several sheets" : " has several sheets with the key"),
                    (keyed.isEmpty() ? filled : keyed).stream().map(Sheet::name).toList());
        }
        return (filled.isEmpty() ? book.sheets() : filled).get(0);
    }

    private void parse(Sheet from, Predicate<Row> goOn) throws IOException {
        try (SheetReader rows = new SheetReader(book, from, settings)) {
            for (List<@Nullable Object> cells = rows.next(); cells != null; cells = rows.next()) {
                Row row = new Row(rows.line(), cells);
                if (!row.isEmpty() && !goOn.test(row)) {
                    return;
                }
            }
        }
    }
}
