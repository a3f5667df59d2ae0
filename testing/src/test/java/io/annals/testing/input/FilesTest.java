package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.JsonLines;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.files.SourceFiles;
import io.annals.connectors.formats.LoadKind;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableSpec;
import io.annals.testing.rig.Specs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.lang3.ArrayUtils;
import org.dhatim.fastexcel.Workbook;
import org.dhatim.fastexcel.Worksheet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Files as people save them. */
class FilesTest {
    private static final String ITEMS = "columns: {id: INT, name: STRING, price: 'DECIMAL(10, 2)'}, key: [id], ";
    private static final List<String> CLEAN = List.of("1 Früh; \"a\"\nb 1.50", "2 null null", "3  2.00");
    private static final String CSV = "id,name,price\n1,\"Früh; \"\"a\"\"\nb\",1.5\n2,,\n3,\"\",2\n";
    private static final String JSON =
            "{\"id\":1,\"name\":\"Früh; \\\"a\\\"\\nb\",\"price\":1.5}\n{\"id\":2}\n{\"id\":3,\"name\":\"\",\"price\":2}";

    private static final String ARRAY = "[" + JSON.replace("}\n{", "},{") + "]";

    @TempDir
    Path folder;

    static Stream<Arguments> sameAsClean() throws IOException {
        return Stream.of(
                Arguments.of("a.csv", CSV.getBytes(UTF_8), ""),
                Arguments.of("a.CSV.gz", gzip(CSV.getBytes(UTF_8)), ""),
                Arguments.of("a.csv", ("\ufeffPrices, \"all\"\n\n,,\n" + CSV + ",,\n\n").getBytes(UTF_8), ""),
                Arguments.of("a.txt", ("\ufeff" + CSV.replace(',', '\t')).getBytes(StandardCharsets.UTF_16LE), ""),
                Arguments.of("a.csv", CSV.replace(',', '|').getBytes(UTF_8), ""),
                Arguments.of(
                        "a.csv",
                        " PRICE ;Id;extra;Name;\r\n1,5;1;x;\"Früh; \"\"a\"\"\nb\"\r\nNA;2;;NA\r\n2;3;;\"\""
                                .getBytes(Charset.forName("windows-1252")),
                        "csv: {decimal: ',', encoding: windows-1252, null-literal: NA}"),
                Arguments.of("a.csv", CSV.replace(",", ", ").getBytes(UTF_8), ""),
                Arguments.of(
                        "a.csv", CSV.replace("id,name,price", "id, name, price").getBytes(UTF_8), ""),
                Arguments.of("a.jsonl", JSON.getBytes(UTF_8), ""),
                Arguments.of("a.csv.zst", Zstd.compress(CSV.getBytes(UTF_8)), ""),
                Arguments.of("a.csv", CSV.replace(",name", ",\ufeffname").getBytes(UTF_8), ""),
                Arguments.of("a.zip", zip("in/a.csv", CSV.getBytes(UTF_8)), ""),
                Arguments.of(
                        "a.csv",
                        CSV.substring(CSV.indexOf('\n') + 1).replace(',', '\t').getBytes(UTF_8),
                        "csv: {header: [id, name, price]}"),
                Arguments.of(
                        "a.csv",
                        (CSV.replace("2,,", "2,-,n/a") + "Total: 3,,3.5").getBytes(UTF_8),
                        "csv: {footer: Total, null-literal: [n/a, '-']}"),
                Arguments.of("a.json", ARRAY.getBytes(UTF_8), ""),
                Arguments.of(
                        "a.json",
                        ("\ufeff" + ARRAY.replace("{", "\r\n {\r\n  ")).getBytes(StandardCharsets.UTF_16LE),
                        ""),
                Arguments.of(
                        "a.json.gz",
                        gzip(("{\"n\": [1], \"a\": {\"b.c\": " + ARRAY + ", \"z\": {}}}\n{\"a\": {\"b.c\": []}}")
                                .getBytes(UTF_8)),
                        "json: {records: a.b.c}"),
                Arguments.of("a.xlsx", workbook(FilesTest::fill), ""),
                Arguments.of(
                        "a.zip",
                        zip("a.xlsx", workbook(sheet -> {
                            fill(sheet);
                            sheet.getWorkbook().newWorksheet("Notes").value(0, 0, "x");
                        })),
                        "xlsx: {sheet: items}"),
                Arguments.of("a.ndjson.gz", gzip(("\ufeff" + JSON.replace("\n", "\r\n \r\n")).getBytes(UTF_8)), ""),
                Arguments.of("a.json", ("\ufeff" + JSON).getBytes(StandardCharsets.UTF_16LE), ""));
    }

    @ParameterizedTest(name = "{index} {0} {2}")
    @MethodSource("sameAsClean")
    void readLikeACleanFile(String name, byte[] content, String settings) throws IOException {
        // A spreadsheet cannot tell an empty text from no value.
        boolean workbook = name.endsWith("xlsx") || settings.contains("xlsx");
        assertThat(read(name, content, settings))
                .isEqualTo(workbook ? List.of(CLEAN.get(0), CLEAN.get(1), "3 null 2.00") : CLEAN);
    }

    static Stream<Arguments> ambiguous() {
        return Stream.of(
                Arguments.of(
                        "id;name;price\n1;a;12,50".getBytes(UTF_8),
                        "a.csv:2: price \"12,50\" is not a DECIMAL(10, 2). If commas mark decimals here, set csv.decimal to \",\"."),
                Arguments.of(
                        "id,name,price\n\n1,Früh,1".getBytes(StandardCharsets.ISO_8859_1),
                        "a.csv:3: \"Fr?h\" is not UTF-8. Say how the file is saved with csv.encoding"),
                Arguments.of("id,name,price\n1,a,12,50".getBytes(UTF_8), "a.csv:2: the row \"1,a,12,50\" has 4 cells"),
                Arguments.of("id,name,price\n1,a".getBytes(UTF_8), "a.csv:2: the row \"1,a\" has 2 cells"),
                Arguments.of(
                        "id,name\nid,name,price".getBytes(UTF_8), "a.csv:2: the row \"id,name,price\" has 3 cells"),
                Arguments.of(
                        "id,name,price\n1,a,NA".getBytes(UTF_8),
                        "a.csv:2: price \"NA\" is not a DECIMAL(10, 2). If it means null, add it to csv.null-literal."));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("ambiguous")
    void whatIsAmbiguousNamesThePlaceTheValueAndTheSetting(byte[] content, String message) throws IOException {
        assertThat(read("a.csv", content, "")).singleElement().asString().startsWith(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            id,price,name~1,1,"a~2,2,b   | a.csv:2: a quote opens here and is never closed
            id,name,price~1,"a"b,1       | a.csv:2:
            name,price~a,1               | a.csv:1: there is no column id
            id,name,name~1,a,b           | two fields are named name
            """)
    void aFileThatCannotBeTakenApartIsRefused(String lines, String message) {
        assertThatThrownBy(() -> read("a.csv", lines.replace('~', '\n').getBytes(UTF_8), ""))
                .isInstanceOf(UserException.class)
                .hasMessageContaining(message);
    }

    static Stream<Arguments> refused() throws IOException {
        byte[] zip = zip("a.csv", CSV.getBytes(UTF_8));
        byte[] zst = Zstd.compress(CSV.getBytes(UTF_8));
        byte[] damaged = zip.clone();
        damaged[45] ^= 1;
        return Stream.of(
                Arguments.of("a.json", ARRAY.substring(0, ARRAY.length() - 1).getBytes(UTF_8), "", "line 1, column"),
                Arguments.of("a.json", ("{\n\"data\": " + ARRAY + "}").getBytes(UTF_8), "", "'json: {records: data}'"),
                Arguments.of(
                        "a.json",
                        "{\"error\": \"too many requests\"}".getBytes(UTF_8),
                        "json: {records: data}",
                        "has no array at data"),
                Arguments.of(
                        "a.json",
                        ("[{\"id\": 1, \"name\": \"" + "x".repeat(17 << 20) + "\"}]").getBytes(UTF_8),
                        "",
                        "too long"),
                Arguments.of("a.zip", Arrays.copyOf(zip, zip.length - 30), "", "cannot be read"),
                Arguments.of("a.zip", damaged, "", "cannot be read"),
                Arguments.of("a.csv.zst", Arrays.copyOf(zst, zst.length - 4), "", "cannot be read"),
                Arguments.of("a.xlsx", CSV.getBytes(UTF_8), "", "cannot be read"),
                Arguments.of(
                        "a.xlsx",
                        workbook(sheet -> {
                            fill(sheet);
                            sheet.getWorkbook().newWorksheet("More").value(0, 0, "id");
                        }),
                        "",
                        "Name one in xlsx.sheet: Items, More."));
    }

    @ParameterizedTest(name = "{index} {0} {3}")
    @MethodSource("refused")
    void soIsAnyOtherFormThatIsCutOrAmbiguous(String name, byte[] content, String settings, String message) {
        assertThatThrownBy(() -> read(name, content, settings))
                .isInstanceOf(UserException.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        45365               | mm-dd-yy           | 2024-03-14
        45365.5208333333    | yyyy-mm-dd hh:mm   | 2024-03-14T12:30
        0.5                 | h:mm               | 12:00
        45365               | [Red]0.00 "days"   | 45365
        150                 | 0000               | 0150
        0.30000000000000004 | General            | 0.3
        12345678901234567   | 0                  | 12345678901234567
        1E-7                | 0.00E+00           | 0.0000001
        """)
    void aSpreadsheetsNumberIsADateOnlyByItsFormat(BigDecimal number, String format, String text) throws IOException {
        byte[] book = workbook(sheet -> {
            sheet.value(0, 0, "id");
            sheet.value(0, 1, "name");
            sheet.value(1, 0, 1);
            sheet.value(1, 1, number);
            sheet.style(1, 1).format(format).set();
        });
        assertThat(read("a.xlsx", book, "")).containsExactly("1 " + text + " null");
    }

    @Test
    void aFormulaThatWasNeverWorkedOutIsNoNull() throws IOException {
        assertThat(read(
                        "a.xlsx",
                        workbook(sheet -> {
                            fill(sheet);
                            sheet.formula(5, 3, "1+1");
                        }),
                        ""))
                .last()
                .asString()
                .startsWith("a.xlsx:6: price has no saved value");
    }

    private static void fill(Worksheet sheet) {
        sheet.value(0, 0, "Prices");
        Object[][] rows = {{"id", "name", "price"}, {1, "Früh; \"a\"\nb", 1.5}, {2}, {"3", "", 2}};
        for (int row = 0; row < rows.length; row++) {
            for (int cell = 0; cell < rows[row].length; cell++) {
                if (rows[row][cell] instanceof Number number) {
                    sheet.value(row + 2, cell + 1, number);
                } else {
                    sheet.value(row + 2, cell + 1, (String) rows[row][cell]);
                }
            }
        }
    }

    private static byte[] workbook(Consumer<Worksheet> content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (Workbook book = new Workbook(bytes, "test", "1.0")) {
            content.accept(book.newWorksheet("Items"));
        }
        return bytes.toByteArray();
    }

    private static byte[] zip(String name, byte[] content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream out = new ZipOutputStream(bytes)) {
            out.putNextEntry(new ZipEntry(name));
            out.write(content);
            out.putNextEntry(new ZipEntry("__MACOSX/._a.csv"));
        }
        return bytes.toByteArray();
    }

    @Test
    void aFooterIsAWholeWord() throws IOException {
        assertThat(read("a.csv", "name,id\nTotalEnergies,1".getBytes(UTF_8), "csv: {footer: Total}"))
                .containsExactly("1 TotalEnergies null");
    }

    @Test
    void aCutGzipFileIsRefused() throws IOException {
        byte[] whole = gzip(JSON.getBytes(UTF_8));

        assertThatThrownBy(() -> read("a.jsonl.gz", Arrays.copyOf(whole, whole.length - 6), ""))
                .hasMessageContaining("a.jsonl.gz cannot be read");
    }

    @Test
    void theLimitOnARecordHoldsInsideGzip() throws IOException {
        String huge = "x".repeat(17 << 20);

        assertThat(read("a.jsonl.gz", gzip(("{\"name\":\"" + huge + "\"}\r\n{\"id\":2}\r\n[]").getBytes(UTF_8)), ""))
                .containsExactly(
                        "a.jsonl.gz:1: the record is larger than 16 MiB.",
                        "2 null null",
                        "a.jsonl.gz:3: the record is not a JSON object. Send one object a record or line.");
        assertThatThrownBy(() -> read("a.csv.gz", gzip(("id,name,price\n1," + huge).getBytes(UTF_8)), ""))
                .hasMessageContaining("a.csv.gz:2: the record is larger than 16 MiB");
    }

    private List<String> read(String name, byte[] content, String settings) throws IOException {
        return read(Files.write(folder.resolve(name), content), Specs.table(ITEMS + settings));
    }

    /** Each row's values, or the place and the reason of a bad record. */
    static List<String> read(Path path, TableSpec table) throws IOException {
        String name = path.getFileName().toString();
        TableSchema tableSchema = table.definition().initialSchema();
        SourceFile file = SourceFiles.list(name, path.toString()).get(0);
        List<String> rows = new ArrayList<>();
        new FileDecoder(
                        table.options(),
                        tableSchema,
                        file,
                        new LoadKind.ChangesAt(0),
                        new Origin(1, 1, name, 0, 0, 0),
                        entry -> rows.add(
                                entry instanceof Decoded.Reject reject
                                        ? entry.origin().place() + ": " + reject.reason()
                                        : Display.struct(
                                                        tableSchema.struct(),
                                                        CellCodec.struct(tableSchema.struct(), new Cells(entry.row())))
                                                .values()
                                                .stream()
                                                .map(Display::text)
                                                .collect(joining(" "))))
                .read();
        return rows;
    }

    private static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(content);
        }
        return packed.toByteArray();
    }

    @Test
    void aGzipFileOfSeveralMembersIsReadWholeOrRefused() throws Exception {
        byte[] first = gzip("{\"id\":1}\n".getBytes(UTF_8));
        byte[] second = gzip("{\"id\":2}\n".getBytes(UTF_8));
        assertThatThrownBy(() -> read("cut.jsonl.gz", ArrayUtils.addAll(first, Arrays.copyOf(second, 5)), ""))
                .hasMessageContaining("cut.jsonl.gz cannot be read");

        // Like a socket, a pipe has nothing available between two writes.
        Path pipe = folder.resolve("a.jsonl.gz");
        assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor())
                .isZero();
        CountDownLatch firstRead = new CountDownLatch(1);
        CompletableFuture<Void> writing = CompletableFuture.runAsync(() -> {
            try (OutputStream out = Files.newOutputStream(pipe)) {
                out.write(first);
                firstRead.await(1, TimeUnit.SECONDS);
                out.write(second);
            } catch (IOException | InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        List<Long> lines = new ArrayList<>();
        JsonLines.read(SourceFiles.list("a.jsonl.gz", pipe.toString()).get(0), (line, bytes) -> lines.add(line));
        firstRead.countDown();
        assertThat(lines).containsExactly(1L, 2L);
        writing.join();
    }

    @Test
    void aParquetPageWithAWrongChecksumIsRefused() throws IOException {
        Path file = ParquetFiles.write(
                folder.resolve("good.parquet"),
                "required int32 id; required binary name (STRING);",
                List.of(row -> row.append("id", 1).append("name", "precious")));
        byte[] damaged = Files.readString(file, StandardCharsets.ISO_8859_1)
                .replace("precious", "previous")
                .getBytes(StandardCharsets.ISO_8859_1);
        assertThat(read("a.parquet", Files.readAllBytes(file), "")).containsExactly("1 precious null");
        assertThatThrownBy(() -> read("a.parquet", damaged, "")).hasMessageContaining("checksum");
    }
}
