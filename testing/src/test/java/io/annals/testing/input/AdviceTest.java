package io.annals.testing.input;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A typed value is read as it was meant or refused, and the setting that the refusal names then reads it. */
class AdviceTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            DATE           | 2021/3/4                     |                                   |                                               | 2021-03-04
            DATE           | 4 march 2021                 |                                   |                                               | 2021-03-04
            DATE           | Mar 4, 2021                  |                                   |                                               | 2021-03-04
            TIMESTAMP(3)   | 04.03.2021 9:05              |                                   |                                               | 2021-03-04T09:05:00
            DATE           | 3/4/2021                     | "M/d/yyyy"                        | time-format: M/d/yyyy                         | 2021-03-04
            TIMESTAMP(3)   | 4/3/21 9:05 PM               | "d/M/yy h:mm[:ss] a"              | time-format: 'd/M/yy h:mm[:ss] a'             | 2021-03-04T21:05:00
            DATE           | 03.14.2021                   | "M.d.yyyy"                        | time-format: M.d.yyyy                         | 2021-03-14
            DATE           | 20210304                     | time-format: yyyyMMdd             | time-format: yyyyMMdd                         | 2021-03-04
            DATE           | 44259                        | time-unit: spreadsheet-days       | time-unit: spreadsheet-days                   | 2021-03-04
            TIMESTAMP(6)   | 2021-03-04T09:05:00.1234567  | time-precision: truncate          | time-precision: truncate                      | 2021-03-04T09:05:00.123456
            DATE           | N/A                          | csv.null-literal                  | csv: {null-literal: [x, N/A]}                 | null
            INT            | "NA"                         | csv.null-literal                  | csv: {null-literal: NA}                       | null
            DECIMAL(9, 2)  | -1,234,567.50                |                                   |                                               | -1234567.5
            DECIMAL(9, 2)  | 1'234.50                     |                                   |                                               | 1234.5
            DECIMAL(9, 2)  | −１２．５０                      |                                   |                                               | -12.5
            DECIMAL(9, 3)  | 1,234                        | thousands-separator to ","        | thousands-separator: ','                      | 1234
            INT            | 1,234,567                    | thousands-separator to ","        | thousands-separator: ','                      | 1234567
            INT            | 1 234                        | thousands-separator to " "        | thousands-separator: ' '                      | 1234
            DECIMAL(9, 2)  | 1.234,50                     | to ".", and csv.decimal to ","    | thousands-separator: ., csv: {decimal: ','}   | 1234.5
            """)
    void theNamedSettingWorks(String type, String text, String advice, String setting, String value) {
        String table = "columns: {id: INT, v: '" + type + "'}, key: [id], scd: 1, ";
        Project project = new Project(folder).table(table);
        String[] load = {project.write("a.csv", "id;v", "1;" + text), "--extract", "2024-01-01"};
        if (advice != null) {
            project.annals("load", load).ended(1, "a.csv:2: v ", advice);
            project.table(table + setting);
        }
        project.annals("load", load).succeeded();
        assertThat(project.brief()).containsExactly("1 " + value);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        a.csv  | id,v/1,2/Total,2         | csv.footer                   | null-literal
        a.csv  | id, v/1, 2/2, "3, 4      | never closed                 | null-literal
        a.json | # A note/{"id":1,"v":}   | not valid JSON               | has no field
        """)
    void aMessageNamesTheCauseAndNoOther(String file, String lines, String cause, String other) {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id]");
        assertThat(project.annals("load", project.write(file, lines.split("/")), "--extract", "2024-01-01")
                        .ended(1, cause)
                        .err())
                .doesNotContain(other);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        # A note~[~{"id": 1}~]  | a.json:1: the record is not valid JSON
        ~                       | a.json has no records
        """)
    void aFileWithNoReadableRecordIsNotSaidToLackTheKey(String lines, String cause) {
        Project project = new Project(folder).table("columns: auto, key: [id]");
        assertThat(project.annals(
                                "load",
                                project.write("a.json", lines.replace("{", "{~").split("~")),
                                "--extract",
                                "2024-01-01")
                        .ended(1, cause)
                        .err())
                .doesNotContain("Check 'key'");
    }

    @Test
    void anAnswerOnOneLineNamesItsRecordsAndItsTextsHaveTheTablesMarks() {
        String table = "columns: {id: INT, v: DOUBLE}, key: [id], scd: 1, thousands-separator: ., csv: {decimal: ','}";
        Project project = new Project(folder).table(table);
        String[] load = {
            project.write("a.json", "{\"data\": [{\"id\": 1, \"v\": \"1.234\"}, {\"id\": 2, \"v\": 1.234}]}"),
            "--extract",
            "2024-01-01"
        };
        project.annals("load", load).ended(1, "json: {records: data}");
        project.table(table + ", json: {records: data}").annals("load", load).succeeded();
        assertThat(project.show()).extracting(row -> row.get("v").asDouble()).containsExactly(1234.0, 1.234);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            DATE | 2009       |                             | year alone
            DATE | 2021-02-30 |                             | no such day
            DATE | 03.04.2021 | time-format: MM/dd/yyyy     | day or the month
            INT  | 12,34      | thousands-separator: ','    | is not an INT
            DOUBLE | 1,23.5   |                             | is not a DOUBLE
            DOUBLE | 1,234.5  | csv: {decimal: ','}         | a point has no place
            INT  | 0,123      | thousands-separator: ','    | is not an INT
            """)
    void whatNoSettingExplainsStaysBad(String type, String text, String setting, String advice) {
        Project project = new Project(folder)
                .table("columns: {id: INT, v: " + type + "}, key: [id], " + requireNonNullElse(setting, ""));
        project.annals("load", project.write("a.csv", "id;v", "1;" + text), "--extract", "2024-01-01")
                .ended(1, advice);
    }
}
