package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.problem.UserException;
import io.annals.testing.rig.Specs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Workbooks in the forms of XML that the standard allows and that programs write. */
class WorkbooksTest {
    private static final String RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    private static final String SHEET = "xl/worksheets/sheet1.xml";
    private static final String TEXTS = "xl/sharedStrings.xml";
    private static final String STYLES = "xl/styles.xml";
    private static final String BOOK = "xl/workbook.xml";
    private static final String LINKS = "xl/_rels/workbook.xml.rels";

    @TempDir
    Path folder;

    private final Map<String, String> parts = new TreeMap<>(Map.of(
            "[Content_Types].xml",
            "<Types>" + type(BOOK, "sheet.main") + type(STYLES, "styles") + type(TEXTS, "sharedStrings") + "</Types>",
            "_rels/.rels",
            "<Relationships>" + link("a", "officeDocument", BOOK) + "</Relationships>",
            LINKS,
            "<Relationships>" + link("a", "worksheet", "worksheets/sheet1.xml") + link("b", "styles", "styles.xml")
                    + link("c", "sharedStrings", "sharedStrings.xml") + "</Relationships>",
            BOOK,
            "<workbook xmlns:r='" + RELATIONS + "'><sheets><sheet name='S' sheetId='1' r:id='a'/></sheets></workbook>",
            STYLES,
            "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='yyyy-mm-dd'/></numFmts>"
                    + "<cellXfs><xf numFmtId='0'/><xf numFmtId='164'/></cellXfs></styleSheet>",
            TEXTS,
            "<sst><si><t>shared</t></si><si/></sst>"));

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        <c t='inlineStr'> <is> <r> <rPr> <b/> </rPr> <t>Brass </t> </r> <r><t>hinge</t></r> </is> </c> | Brass hinge
        <c t='inlineStr'><is><t>東京</t><rPh sb='0' eb='2'><t>トウキョウ</t></rPh></is></c>             | 東京
        <c t='inlineStr'><is><t>a<![CDATA[<b>]]><!-- no text -->&amp;_x0041__x005F_x0041_</t></is></c> | a<b>&A_x0041_
        <c t='inlineStr'><v>a</v></c>                         | a
        <c t='s'><v> 0 </v></c>                               | shared
        <c t='s'><v>1</v></c>                                 | null
        <c t='s'/>                                            | null
        <c t='str'><f>TRIM(D2)</f><v/></c>                    | null
        <c t='inlineStr'><is><t>#N/A</t></is></c>             | #N/A
        <c t='b'><v>true</v></c>                              | true
        <c t='b'><f>1=2</f><v>0</v></c>                       | false
        <c><f>1-1</f><v>0</v></c>                             | 0
        <c><v> 12345678901234567891 </v></c>                  | 12345678901234567891
        <c s='7'><v>5</v></c>                                 | 5
        <c t='d'><v>2025-04-17</v></c>                        | 2025-04-17
        <c t='d' s='1'><v>2025-04-17T00:00:00</v></c>         | 2025-04-17
        <c t='d'><v>2025-04-17T12:29:59.99999999998</v></c>   | 2025-04-17T12:30
        <c t='d'><v>2025-04-17T12:30:00.123456</v></c>        | 2025-04-17T12:30:00.123456
        <c t='d'><v>2025-04-17T12:30:00+02:00</v></c>         | 2025-04-17T12:30:00+02:00
        <c t='d'><v>T07:30:00.000000000003</v></c>            | 07:30
        """)
    void aCellIsItsValue(String cell, String value) throws IOException {
        assertThat(readCell(cell, "STRING")).isEqualTo("1 " + value);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        <c><f>IF(D2,"x","")</f><v/></c>      | v has no saved value
        <c t='str'><f>D2</f></c>             | v has no saved value
        <c t='e'><f>D2</f><v>#SPILL!</v></c> | v "#SPILL!" is a formula's error
        <c t='str'><f>D2</f><v>#N/A</v></c>  | v "#N/A" is a formula's error
        <c><v>NaN</v></c>                    | v "NaN" is not the number that its cell's type says
        <c t='b'><v>2</v></c>                | v "2" is not the Boolean that its cell's type says
        <c s='1'><v>1E999999999</v></c>      | is not a spreadsheet's day
        """)
    void aCellWithNoValueIsABadRecord(String cell, String reason) throws IOException {
        replace(BOOK, "<sheets>", "<workbookPr date1904='1'/><sheets>");
        assertThat(readCell(cell, "STRING")).startsWith("a.xlsx:2: v ").contains(reason);
    }

    @Test
    void aFormulasZeroIsNoValueInAWorkbookThatAwaitsCalculation() throws IOException {
        replace(BOOK, "</sheets>", "</sheets><calcPr fullCalcOnLoad='1'/>");
        assertThat(readCell("<c><f>1+1</f><v>0</v></c>", "INT")).startsWith("a.xlsx:2: v has no saved value");
        assertThat(readCell("<c><f>1+1</f><v>2</v></c>", "INT")).isEqualTo("1 2");
        assertThat(readCell("<c><v>0</v></c>", "INT")).isEqualTo("1 0");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        [h]:mm       | 0.3125 | TIME   | 1 07:30:00
        [mm]:ss.00   | 0.3125 | TIME   | 1 07:30:00
        [h]:mm       | 0.3125 | DOUBLE | 1 0.3125
        [h]:mm       | 1.25   | DOUBLE | 1 1.25
        [h]:mm       | 1.25   | TIME   | a.xlsx:2: v 1.25 is a length of time
        0.00         | 0.3125 | TIME   | a.xlsx:2: v 0.3125 is not a time of day
        mm:ss.000    | 0.3125 | TIME   | 1 07:30:00
        #,##0.00 USD | 45365  | STRING | 1 45365
        """)
    void aFormatSaysWhatANumberMeasures(String format, String number, String type, String row) throws IOException {
        replace(STYLES, "yyyy-mm-dd", format);
        assertThat(readCell("<c s='1'><v>" + number + "</v></c>", type)).startsWith(row);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        </cellXfs>           | </cellXfs><dxfs><dxf><numFmt numFmtId='164' formatCode='0.00'/></dxf></dxfs>
        <cellXfs>            | <cellStyleXfs><xf numFmtId='0'/></cellStyleXfs><cellXfs>
        <xf numFmtId='164'/> | <xf numFmtId='22'/>
        <xf numFmtId='164'/> | <xf numFmtId='81'/>
        <xf numFmtId='0'/>   | <AlternateContent><Choice><xf/></Choice><Fallback><xf/></Fallback></AlternateContent>
        """)
    void onlyTheCellsOwnStyleCounts(String part, String replacement) throws IOException {
        replace(STYLES, part, replacement);
        assertThat(readCell("<c s='1'><v>45365.5</v></c>", "TIMESTAMP(0)")).isEqualTo("1 2024-03-14T12:00:00");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "true"})
    void daysMayCountFrom1904(String yes) throws IOException {
        replace(BOOK, "<sheets>", "<workbookPr date1904='" + yes + "'/><sheets>");
        assertThat(readCell("<c s='1'><v>43903</v></c>", "DATE")).isEqualTo("1 2024-03-14");
    }

    @Test
    void rowsAndCellsWithNoPlaceFollowTheOnesBefore() throws IOException {
        rows("<row><c><v>1</v></c><c><v>10</v></c></row><row r='5'><c r='B5'><v>20</v></c><c r='A5'><v>2</v></c></row>"
                + "<row><c r='A6'><v>3</v></c><c t='e'><v>#REF!</v></c></row>");
        assertThat(read("INT"))
                .satisfiesExactly(
                        row -> assertThat(row).isEqualTo("1 10"),
                        row -> assertThat(row).isEqualTo("2 20"),
                        row -> assertThat(row).startsWith("a.xlsx:6: "));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/xl/data/My%20Sheet.xml", "../xl/DATA/My Sheet.xml", "data\\My%20Sheet.xml"})
    void aSheetIsFoundByItsLinkAndAChartIsNoSheetOfRows(String target) throws IOException {
        replace(LINKS, "worksheets/sheet1.xml'/>", target + "'/>" + link("d", "chartsheet", "chart.xml"));
        replace(BOOK, "<sheets>", "<sheets><sheet name='Chart' sheetId='2' r:id='d'/>");
        parts.put("xl/chart.xml", "<chartsheet/>");
        parts.put(
                "xl/data/My Sheet.xml",
                "<x:worksheet xmlns:x='main'><x:sheetData><x:row><x:c><x:v>1</x:v></x:c></x:row></x:sheetData></x:worksheet>");
        assertThat(read("INT")).containsExactly("1 null");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        <row r='2'><c><v>1</v></c></row><row r='2'/>           | row 2 follows row 2
        <row><c r='A1'><v>1</v></c><c r='A1'><v>2</v></c></row> | row 1 has two cells in column 1
        <row><c r='ZZZZZZZ1'><v>1</v></c></row>                | row 1 has a cell outside the columns A to XFD
        <row><c t='s'><v>2</v></c></row>                       | it lacks shared text number 2
        <row><c t='x'><v>2</v></c></row>                       | a cell has the unknown type x
        <row><c><v>1</v></row>                                 | Unexpected end tag
        """)
    void aDamagedSheetIsRefused(String rows, String reason) {
        rows(rows);
        assertThatThrownBy(() -> read("INT"))
                .isInstanceOf(UserException.class)
                .hasMessageStartingWith("a.xlsx cannot be read: " + reason);
    }

    @ParameterizedTest
    @ValueSource(strings = {"4711", "shared<"})
    void aPartWithAWrongChecksumIsRefused(String damaged) throws IOException {
        rows("<row><c><v>4711</v></c><c t='s'><v>0</v></c></row>");
        Path file = write(Deflater.NO_COMPRESSION);
        Files.writeString(
                file, Files.readString(file, ISO_8859_1).replace(damaged, "9" + damaged.substring(1)), ISO_8859_1);
        assertThatThrownBy(() -> read(file, "STRING")).hasMessageContainingAll("a.xlsx cannot be read", "Checksum");
    }

    /** The XML breaks off after the large text, so a reader that took all of the text would give another reason. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        xl/worksheets/sheet1.xml | <worksheet><sheetData><row r='3'><c t='inlineStr'><is><t> | a.xlsx:3: the record is larger than 16 MiB.
        xl/worksheets/sheet1.xml | <worksheet><sheetData><row r='3'><c><v><![CDATA[          | a.xlsx:3: the record is larger than 16 MiB.
        xl/worksheets/sheet1.xml | <worksheet><sheetData><row r='3'><c r='                   | a.xlsx:3: the record is larger than 16 MiB.
        xl/sharedStrings.xml     | <sst><si><t>                                              | a.xlsx has a cell's text that is larger than 16 MiB
        xl/styles.xml            | <styleSheet><numFmts><numFmt formatCode='                 | xl/styles.xml has an element that is larger than 16 MiB
        """)
    void aHugeTextIsRefusedBeforeItHasBeenRead(String part, String start, String message) {
        rows("<row><c t='s'><v>0</v></c></row>");
        parts.put(part, start + "x".repeat(20 << 20));
        assertThatThrownBy(() -> read("STRING"))
                .isInstanceOf(UserException.class)
                .hasMessageContaining(message);
    }

    @Test
    void theLimitOnARecordCountsSharedTextsAndHoldsForEachRowAlone() throws IOException {
        String large = "x".repeat(6 << 20);
        replace(TEXTS, "shared", large);
        rows(("<row><c><v>1</v></c><c/><c t='inlineStr'><is><t>" + large + "</t></is></c></row>").repeat(3));
        assertThat(read("STRING")).containsExactly("1 null", "1 null", "1 null");

        rows("<row>" + "<c t='s'><v>0</v></c>".repeat(3) + "</row>");
        assertThatThrownBy(() -> read("STRING")).hasMessageStartingWith("a.xlsx:1: the record is larger than 16 MiB.");
    }

    private static String type(String part, String type) {
        return "<Override PartName='/" + part
                + "' ContentType='application/vnd.openxmlformats-officedocument.spreadsheetml." + type + "+xml'/>";
    }

    private static String link(String id, String type, String target) {
        return "<Relationship Id='" + id + "' Type='" + RELATIONS + "/" + type + "' Target='" + target + "'/>";
    }

    private void replace(String part, String text, String replacement) {
        assertThat(parts.get(part)).contains(text);
        parts.put(part, parts.get(part).replace(text, replacement));
    }

    private void rows(String rows) {
        parts.put(SHEET, "<worksheet><sheetData>" + rows + "</sheetData></worksheet>");
    }

    private String readCell(String cell, String type) throws IOException {
        rows("<row r='2'><c><v>1</v></c>" + cell + "</row>");
        return String.join("\n", read(type));
    }

    private List<String> read(String type) throws IOException {
        return read(write(Deflater.BEST_SPEED), type);
    }

    private static List<String> read(Path file, String type) throws IOException {
        return FilesTest.read(
                file, Specs.table("columns: {id: INT, v: '" + type + "'}, key: [id], csv: {header: [id, v]}"));
    }

    private Path write(int compression) throws IOException {
        Path file = folder.resolve("a.xlsx");
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
            zip.setLevel(compression);
            for (Map.Entry<String, String> part : parts.entrySet()) {
                zip.putNextEntry(new ZipEntry(part.getKey()));
                zip.write(part.getValue().getBytes(UTF_8));
            }
        }
        return file;
    }
}
