package io.annals.connectors.files;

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
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.apache.flink.util.IOUtils;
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

    private final Path copy;
    private final XlsxBook book;
    private final Sheet sheet;

    XlsxRows(SourceFile file, FileOptions options) throws IOException {
        super(file, options.csv());
        copy = Files.createTempFile("annals-workbook", null);
        XlsxBook opened = null;
        try (InputStream in = file.unpacked();
                OutputStream out = Files.newOutputStream(copy)) {
            in.transferTo(out);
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
            new XlsxRows(file, FileOptions.DEFAULTS).close();
            return Optional.empty();
        } catch (NoSuchSheet e) {
            return Optional.of(e.first);
        } catch (IOException e) {
            throw file.unreadable(e);
        }
    }

    @Override
    @Nullable
    Header findHeader(Predicate<String> wanted) throws IOException {
        if (settings.header() != null) {
            return new Header(",", 0, settings.header());
        }
        // The header is the first row with enough wanted names, so it has more than all rows before it.
        TreeMap<Long, Header> byMatches = new TreeMap<>();
        AtomicInteger rows = new AtomicInteger();
        parse(sheet, row -> {
            long matches = row.texts().stream().filter(wanted).distinct().count();
            if (byMatches.ceilingKey(matches) == null) {
                byMatches.put(matches, Header.of(",", row));
            }
            return rows.incrementAndGet() < ROWS_BEFORE_HEADER;
        });
        long most = byMatches.isEmpty() ? 0 : byMatches.lastKey();
        return byMatches.tailMap(Math.min(most, Math.max(2, (most + 1) / 2))).values().stream()
                .findFirst()
                .orElse(null);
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
        if (name != null || filled.size() > 1) {
            throw new NoSuchSheet(
                    file.name() + (name == null ? " has several sheets" : " has no sheet " + name),
                    filled.stream().map(Sheet::name).toList());
        }
        return (filled.isEmpty() ? book.sheets() : filled).get(0);
    }

    private void parse(Sheet from, Predicate<Row> goOn) throws IOException {
        try (SheetReader rows = new SheetReader(book, from, settings)) {
            for (List<@Nullable Object> cells = rows.next(); cells != null; cells = rows.next()) {
                Row row = new Row(rows.line(), cells, false);
                if (!row.isEmpty() && !goOn.test(row)) {
                    return;
                }
            }
        }
    }
}
