package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.value.BadRecordException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rows of cells under a header, as people save them: with a title above, empty rows, and perhaps a total below. */
abstract class Grid implements AutoCloseable {
    static final int ROWS_BEFORE_HEADER = 50;
    private static final Pattern TOTAL = Pattern.compile("(?i)((grand |sub)?totals?|sum)\\b");

    /** Its line is 0 where the pipeline file gives it. */
    record Header(String delimiter, long line, List<String> names) {
        static Header of(String delimiter, Row row) {
            return new Header(delimiter, row.line, row.texts());
        }
    }

    /** A row's cells. One that is empty or means null is null. */
    record Row(long line, List<@Nullable Object> cells, boolean last) {
        List<String> texts() {
            return cells.stream()
                    .map(cell -> cell == null ? "" : cell.toString())
                    .toList();
        }

        byte[] text(Header header) {
            return String.join(header.delimiter, texts()).getBytes(UTF_8);
        }

        boolean isEmpty() {
            return cells.stream().allMatch(cell -> cell == null || (cell instanceof String text && text.isBlank()));
        }

        String firstText() {
            return texts().stream()
                    .map(String::strip)
                    .filter(text -> !text.isEmpty())
                    .findFirst()
                    .orElse("");
        }
    }

    /** A row under its header, as a record. */
    record Cells(
            Grid grid, Header header, Row row, @Override long timestamp) implements InputRecord {
        @Override
        public Map<String, @Nullable Object> value() {
            return byName(checked());
        }

        @Override
        public @Nullable Object[] fieldValues(Fields wanted) {
            return wanted.read(header.names, checked());
        }

        @Override
        public Map<String, @Nullable Object> uncheckedCells() {
            return byName(row.cells);
        }

        @Override
        public byte[] raw() {
            return row.text(header);
        }

        /** A last row may be a total or a note, for which the advice differs. */
        @Override
        public BadRecordException explain(BadRecordException problem) {
            boolean note = row.last
                    && row.cells.stream().filter(Objects::nonNull).count() == 1
                    && row.firstText().matches("(?s)[^\\d\\s].*\\s.*");
            if (!note && !isTotal()) {
                return problem;
            }
            String advice = "If this last row is a total or a note, set csv.footer to how it starts";
            String start = BadRecordException.show(row.firstText().split("[\\s\\d]", 2)[0]);
            boolean wrongHint = problem.kind() == BadRecordException.Kind.MAY_MEAN_NULL;
            return (wrongHint ? problem.withoutHint() : problem).and(advice + ": " + start + ".", advice + ".");
        }

        /** Whether it is the last row, and says that it is a total. */
        boolean isTotal() {
            return row.last && TOTAL.matcher(row.firstText()).lookingAt();
        }

        /** A cell for each of the header's names. */
        private List<@Nullable Object> checked() {
            grid.check(header, row);
            while (row.cells.size() < header.names.size()) {
                row.cells.add(null);
            }
            return row.cells;
        }

        private Map<String, @Nullable Object> byName(List<@Nullable Object> cells) {
            Map<String, @Nullable Object> record = new LinkedHashMap<>();
            IntStream.range(0, Math.min(header.names.size(), cells.size()))
                    .forEach(cell -> record.put(header.names.get(cell), cells.get(cell)));
            return record;
        }
    }

    final SourceFile file;
    final CsvOptions settings;

    Grid(SourceFile file, CsvOptions settings) {
        this.file = file;
        this.settings = settings;
    }

    static Grid open(SourceFile file, FileOptions options) throws IOException {
        return file.format() == FileKind.Format.XLSX ? new XlsxRows(file, options) : new CsvRows(file, options.csv());
    }

    /** The early row that names the most wanted fields. Null for a file with no rows. */
    abstract @Nullable Header findHeader(Predicate<String> wanted) throws IOException;

    /** Visits the rows that are not empty, until {@code goOn} returns false. */
    abstract void parse(String delimiter, Predicate<Row> goOn) throws IOException;

    /** Throws {@link BadRecordException} if a row does not fit its header. */
    abstract void check(Header header, Row row);

    @Override
    public void close() throws IOException {}

    /** Visits the rows below the header, less any that repeat it, and less the footer. */
    void read(Header header, Consumer<Row> out) throws IOException {
        Deque<Row> before = new ArrayDeque<>();
        parse(header.delimiter, row -> {
            if (row.line > header.line && !row.cells.equals(header.names)) {
                Optional.ofNullable(before.poll()).ifPresent(out);
                before.add(row);
            }
            return true;
        });
        Row last = before.poll();
        String footer = settings.footer() == null
                ? null
                : "(?s)" + Pattern.quote(settings.footer()) + "(?!(?<=\\p{L})\\p{L}).*";
        if (last != null && (footer == null || !last.firstText().matches(footer))) {
            out.accept(new Row(last.line, last.cells, true));
        }
    }
}
