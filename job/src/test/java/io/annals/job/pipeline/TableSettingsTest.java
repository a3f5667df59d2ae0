package io.annals.job.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** If a fingerprint changed, loading a folder again would put old changes over their corrections. */
class TableSettingsTest {
    private static final String CSV = "{'delimiter':null,'decimal':'.','encoding':'UTF-8','nullLiteral':null}";
    private static final String DEBEZIUM =
            "{'timeMode':'ADAPTIVE','decimalMode':'PRECISE','binaryMode':'BYTES','placeholder':'__debezium_unavailable_value'}";

    @TempDir
    Path folder;

    private String fingerprint(String settings) throws IOException {
        Path file = Files.writeString(folder.resolve("pipeline.yaml"), "tables: {a.b: {key: [id], " + settings + "}}");
        return PipelineFile.read(file, "pipeline.yaml", Map.of())
                .single()
                .inputFingerprint()
                .replace('"', '\'');
    }

    @Test
    void defaultsAreFingerprintedAsInFormat1() throws IOException {
        assertThat(fingerprint("columns: {id: INT}"))
                .isEqualTo("['JSON',[['id','INT','id']],null,[],null,{},'OFF',['Z',null,null]," + CSV + "," + DEBEZIUM
                        + "]");
    }

    @Test
    void soAreSettings() throws IOException {
        assertThat(fingerprint("""
                columns: {id: INT, p: {type: 'DECIMAL(9, 2) NOT NULL', from: x.p}}, time: at, sequence: [r, q], until: e, \
                delete-when: {op: [X, D], a: 1}, time-zone: Europe/Oslo, time-unit: millis, time-format: dd/MM/yyyy, \
                csv: {delimiter: tab, decimal: ',', encoding: latin1, null-literal: NA}, max-future: 1d, open-end: null"""))
                .isEqualTo("['JSON',[['id','INT','id'],['p','DECIMAL(9, 2) NOT NULL','x.p']],'at',['r','q'],'e',"
                        + "{'a':['1'],'op':['D','X']},'OFF',['Europe/Oslo','MILLIS','dd/MM/yyyy'],"
                        + "{'delimiter':'\\t','decimal':',','encoding':'ISO-8859-1','nullLiteral':'NA'}," + DEBEZIUM
                        + "]");
        assertThat(
                        fingerprint(
                                "columns: {id: INT}, format: debezium-json, partial-updates: absent, debezium: {time.precision.mode: connect}"))
                .isEqualTo("['DEBEZIUM_JSON',[['id','INT','id']],null,[],null,{},'ABSENT',['Z',null,null]," + CSV + ","
                        + DEBEZIUM.replace("ADAPTIVE", "CONNECT") + "]");
    }
}
