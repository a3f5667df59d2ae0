package io.annals.testing.input;

import static io.annals.testing.rig.Specs.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.evolve.NewFields;
import io.annals.connectors.formats.evolve.PrivateTraces;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.Json;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.PrivateFields;
import io.annals.core.row.Sighting;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.SourceField;
import io.annals.job.Outcome;
import io.annals.job.pipeline.TableSpec;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Scan;
import io.annals.testing.rig.Specs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Private fields in loads, where they are nested, renamed or misspelt. Each value that must not be stored starts with "private-". */
class PrivateFieldsTest {
    private static final String MASK_KEY = "a-mask-key";
    private static final String MASK = new HmacUtils(HmacAlgorithms.HMAC_SHA_256, MASK_KEY).hmacHex("private-1");
    private static final String AUTO = "columns: auto, ";

    @TempDir
    Path folder;

    private Project project;

    @BeforeEach
    void start() {
        project = new Project(folder);
    }

    private void table(String settings) {
        project.table("key: [id], open-end: null, " + settings, "mask-key: " + MASK_KEY);
    }

    /** An extract of a day in January 2024, as JSON with single quotes or as CSV. */
    private Outcome extract(int day, String... lines) {
        String text = json(String.join("\n", lines));
        String file = project.write(day + (text.startsWith("{") ? ".jsonl" : ".csv"), text);
        return project.annals("load", file, "--extract", "2024-01-0" + day);
    }

    private void assertNothingLeaked() throws IOException {
        assertThat(Scan.filesWith(folder, "private-")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"exclude", "mask"})
    void aRenamedFieldIsRefusedUntilItIsListed(String setting) throws IOException {
        table(AUTO + setting + ": [ssn]");
        extract(1, "id,ssn", "1,private-1").succeeded();

        extract(2, "id,social", "1,private-1").ended(1, "2.csv: the private field ssn is missing, and social is new");

        table(AUTO + setting + ": [ssn, social]");
        extract(2, "id,social", "1,private-1").succeeded();
        extract(3, "id,social,city", "1,private-1,Oslo").succeeded();
        extract(4, "{'id': 1, 'tax': 'private-1'}").ended(1, "social is missing, and tax is new");
        assertNothingLeaked();
    }

    @Test
    void aFieldThatWasNoRenameIsStoredOnceItIsDeclared() {
        table(AUTO + "exclude: [ssn, never]");
        extract(1, "id,ssn", "1,private-1").succeeded();
        extract(2, "id,city", "1,Oslo").ended(1, "declare it");

        table("columns: {city: STRING}, new-columns: add, exclude: [ssn, never]");
        extract(2, "id,city", "1,Oslo").succeeded();
        extract(3, "id,city,zip", "1,Oslo,1").succeeded();

        assertThat(project.brief("--as-of", "2024-01-03")).containsExactly("1 Oslo 1 2024-01-03 null true");
    }

    @Test
    void anOlderFileWithoutTheFieldAndARefusedOneDoNotCountAsItsLeaving() {
        table(AUTO + "exclude: [ssn]");
        extract(2, "id,ssn", "1,private-1").succeeded();
        extract(1, "id", "1").succeeded();
        extract(3, "id", "1,too many").ended(1, "Nothing was loaded");

        extract(4, "id,social", "1,private-1").ended(1, "ssn is missing, and social is new");
    }

    @Test
    void aRenameWithinOneLoadIsRefused() throws IOException {
        table(AUTO + "exclude: [ssn]");
        project.write("2024-01-01.csv", "id,ssn", "1,private-1");
        project.write("2024-01-02.csv", "id,social", "1,private-1");

        project.annals("load", "2024-01-02.csv", "2024-01-01.csv", "--extract-per-file")
                .ended(1, "2024-01-02.csv: the private field ssn is missing");
        assertNothingLeaked();
    }

    @Test
    void aTableThatRemembersNothingMayHaveHadItsPrivateFields() {
        table(AUTO + "exclude: [ssn], mask: [email]");
        extract(1, "id,ssn,email", "1,private-1,private-2").succeeded();
        project.look(tables -> {
            tables.journal().updateProperties().remove("annals.privacy").commit();
            return true;
        });

        extract(2, "id,social,mail", "1,private-1,private-2")
                .ended(1, "email, ssn are missing, and social, mail are new");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            emial,         email,         true
            emal,          Email,         true
            emaill,        email,         true
            snn,           ssn,           true
            e_mail,        E-Mail,        true
            contact_email, contact.email, true
            email,         Email,         false
            email,         mails,         false
            email,         liame,         false
            ip,            id,            false
            """)
    void aNameIsNearAnotherBySeparatorsOrOneSlip(String name, String field, boolean near) {
        assertThat(PrivateTraces.isNear(name, field)).isEqualTo(near);
    }

    @Test
    void aMisspeltNameIsRefusedAtAnyDepthAndWhereItsFieldIsAlreadyAColumn() {
        table(AUTO + "mask: [emial]");
        extract(1, "{'id': 1, 'contacts': [{'email': 'private-1'}]}").ended(1, "emial", "contacts.email");

        table(AUTO + "scd: 2");
        extract(1, "id,email", "1,stored").succeeded();
        table(AUTO + "exclude: [emial]");
        extract(2, "id,email", "1,private-1").ended(1, "no field is named emial, as 'exclude' has it");
    }

    @Test
    void aNameThatAnyRecordHasHadIsNotMisspelt() throws IOException {
        table(AUTO + "exclude: [phone], time: at");
        String without = json("{'id': 1, 'phone2': 'public', 'at': '2024-01-01'}");
        String with = json("{'id': 2, 'phone': 'private-1', 'at': '2024-01-01'}");

        project.annals("load", project.write("a.jsonl", without, with)).succeeded();
        project.annals("load", project.write("b.jsonl", without)).succeeded();

        assertThat(project.brief("--key", "id=1")).singleElement().asString().contains("public");
        assertNothingLeaked();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            auto                              | {'SSN': 'private-2', 'email': 'private-1', 'a': 1} | {'a':1,'email':'MASK'}
            auto                              | [{'b': {'ssn': 'private-2', 'a': 1}}]              | [{'b':{'a':1}}]
            auto                              | '{\\'s\\\\u0073n\\': \\'private-2\\', \\'a\\': 1}' | {'a':1}
            {id: INT, v: STRING}              | ' [{\\'email\\': \\'private-1\\'}]'                | [{'email':'MASK'}]
            {id: INT, v: STRING}              | '{\\'b\\': \\'ssn\\',  \\'a\\': 1}'                | {'b': 'ssn',  'a': 1}
            {id: INT, v: STRING}              | '[ssn] is no JSON'                                 | [ssn] is no JSON
            {id: INT, v: "MAP<STRING,STRING>"} | {'ssn': 'private-2', 'a': 'b'}                     | {'a':'b'}
            {id: INT, v: {type: STRING, from: v.ssn}} | {'ssn': 'wanted'}                          | wanted
            """)
    void aNameWithNoDotHoldsAtAnyDepth(String columns, String value, String stored) throws IOException {
        table("columns: " + columns + ", exclude: [ssn], mask: [email]");

        extract(1, "{'id': 1, 'v': " + value + "}").succeeded();

        assertThat(project.brief())
                .containsExactly("1 " + json(stored).replace("MASK", MASK) + " 2024-01-01 null true");
        assertNothingLeaked();
    }

    @Test
    void brokenJsonWithAPrivateFieldIsABadRecord() {
        Decoding decoding = Decoding.of("columns: {id: INT, v: STRING}, key: [id], time: at, exclude: [ssn]");

        assertThat(decoding.shown(json("{'id': 1, 'at': '2024-01-01', 'v': '{\\'ssn\\': \\'private-1'}")))
                .startsWith("bad: v has a private field in text that is not valid JSON");
    }

    private Outcome parquet(int day, String name) throws IOException {
        Files.deleteIfExists(folder.resolve(day + ".parquet"));
        ParquetFiles.write(
                folder.resolve(day + ".parquet"),
                "required int32 id; optional group contact { optional binary city (STRING); optional binary " + name
                        + " (STRING); optional int32 pin; }",
                List.of(row -> row.append("id", 1)
                        .addGroup("contact")
                        .append("city", "Oslo")
                        .append(name, "private-1")
                        .append("pin", 7)));
        return project.annals("load", day + ".parquet", "--extract", "2024-01-0" + day);
    }

    @Test
    void aRowLosesItsPrivateFieldsAndTheirRenameAndAnotherKeyAreRefused() throws IOException {
        table(AUTO + "mask: [email], exclude: [pin]");

        assertThat(parquet(1, "email").succeeded().err()).doesNotContain("Warning");
        parquet(2, "address").ended(1, "contact.email is missing, and contact.address is new");

        assertThat(project.brief())
                .containsExactly(json("1 {'city':'Oslo','email':'" + MASK + "'} 2024-01-01 null true"));
        assertNothingLeaked();
        project.table(AUTO + "key: [id], open-end: null, mask: [email]", "mask-key: another-key")
                .annals("check")
                .ended(2, "another 'mask-key'");
    }

    @Test
    void aStoredRowThatNewlyHasAPrivateFieldIsRefusedWithItsWaysOut() throws IOException {
        table(AUTO + "scd: 2");
        parquet(1, "email").succeeded();

        table(AUTO + "exclude: [email]");
        parquet(2, "email").ended(2, "the column contact holds plain values of contact.email");

        table("columns: {mail: {type: STRING, from: contact.email}}, new-columns: add, exclude: [email]");
        project.annals("check").succeeded();
        table(AUTO + "exclude: [email, contact.email]");
        parquet(2, "email").succeeded();
        assertThat(project.brief("--as-of", "2024-01-02")).containsExactly("1 null Oslo 7 2024-01-02 null true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"exclude", "mask"})
    void aStoredColumnOfANestedFieldThatIsNewlyPrivateIsRefusedWithItsWaysOut(String setting) {
        table(AUTO + "scd: 2");
        extract(1, "id,contact.ssn", "1,a").succeeded();

        table(AUTO + setting + ": [ssn]");
        extract(2, "id,contact.ssn", "1,b").ended(2, "the column contact_ssn holds plain values of contact.ssn");

        table("columns: {contact_ssn: {type: STRING, from: contact.ssn}}, new-columns: add, " + setting + ": [ssn]");
        extract(2, "id,contact.ssn", "1,b").succeeded();
        assertThat(project.brief()).containsExactly("1 a 2024-01-01 2024-01-02 false", "1 b 2024-01-02 null true");
    }

    @Test
    void storedTextThatNewlyHasAPrivateFieldIsRefusedWithItsWaysOut() throws IOException {
        table(AUTO + "scd: 2");
        extract(1, "{'id': 1, 'contact': {'ssn': 'stored', 'a': 1}}").succeeded();
        String next = "{'id': 1, 'contact': {'ssn': 'private-1', 'a': 1}}";

        table(AUTO + "exclude: [ssn]");
        extract(2, next).ended(1, "2.jsonl:1: the field contact.ssn is private now", "add contact.ssn to 'exclude'");

        table(AUTO + "exclude: [ssn, contact.ssn]");
        extract(2, next).succeeded();
        assertThat(project.brief("--as-of", "2024-01-02")).containsExactly("1 null 1 2024-01-02 null true");
        assertNothingLeaked();
        table("columns: {ssn2: {type: STRING, from: contact.ssn}}, new-columns: add, exclude: [ssn]");
        extract(3, "{'id': 1, 'contact': {'ssn': 'wanted', 'a': 1}}").succeeded();
        assertThat(project.show("--as-of", "2024-01-03").get(0).get("ssn2").asText())
                .isEqualTo("wanted");
    }

    @Test
    void aDeclaredColumnThatNewlyHasAPrivateFieldGoesOnUnderANewName() throws IOException {
        table("columns: {id: INT, doc: STRING}");
        extract(1, "id,doc", "1,{}").succeeded();
        String next = "{'id': 1, 'doc': '{\\'ssn\\': \\'private-1\\', \\'a\\': 1}'}";

        table("columns: {id: INT, doc: STRING}, exclude: [ssn]");
        extract(2, next).ended(1, "give the column a new name, with 'from: doc'");

        table("columns: {id: INT, rest: {type: STRING, from: doc}}, exclude: [ssn]");
        extract(2, next).succeeded();
        assertThat(project.brief("--as-of", "2024-01-02")).containsExactly(json("1 null {'a':1} 2024-01-02 null true"));
        assertNothingLeaked();
    }

    @Test
    void aKeyIsNeverChangedByTakingAFieldOutOfIt() {
        table(AUTO + "exclude: [ssn]");

        extract(1, "{'id': {'ssn': 'private-1'}}").ended(1, "id.ssn is inside id, which is part of the key");
    }

    @Test
    void aFieldThatComesBackAmongRecordsThatAreWeighedTogetherIsExpectedAgain() {
        TableSpec table = Specs.table(AUTO + "key: [id], format: debezium-json, exclude: [ssn]");
        TableSchema stored = table.definition()
                .expecting(List.of(new SourceField(new ColumnSource("id", null), Types.StringType.get())))
                .initialSchema()
                .with(PrivateFields.NONE.with("ssn", Sighting.NONE.presentAt(0)));
        TableDecoder decoder = new TableDecoder(table.options(), stored, Payloads.JSON, warning -> {});
        NewFields wanted = new NewFields(table.options(), stored);

        List<String> rows = List.of("'id': 1", "'id': 1, 'ssn': 1", "'id': 1, 'social': 1");
        for (int i = 0; i < rows.size(); i++) {
            String event = json("{'op': 'c', 'source': {}, 'after': {" + rows.get(i) + "}}");
            decoder.gather(decoder.parse(new Message(null, event.getBytes(UTF_8), i + 1)), wanted);
        }

        assertThat(wanted.columns()).isEmpty();
    }

    @Test
    void producersWithAndWithoutAFieldDoNotMakeNewsAtEachTurn() {
        Sighting returned = Sighting.NONE.presentAt(1).absentAt(2).presentAt(3);

        assertThat(returned.expectsAt(5)).isTrue();
        assertThat(returned.absentAt(4).isNewsTo(returned)).isFalse();
    }

    @Test
    void whatTheJournalRemembersKeepsItsStoredForm() {
        PrivateFields known = new PrivateFields(Map.of("a", 1), "k", Map.of("b", new Sighting(true, 2, 3)));
        String stored = json("{'since':{'a':1},'maskKey':'k','sightings':{'b':{'seen':true,'present':2,'gone':3}}}");

        assertThat(Json.write(known)).isEqualTo(stored);
        assertThat(Json.read(stored, PrivateFields.class)).isEqualTo(known);
    }
}
