package io.annals.job.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** If a fingerprint changed, loading a folder again would put old changes over their corrections. */
class TableSettingsTest {
    private static final String CSV = "{'delimiter':null,'decimal':'.','encoding':'UTF-8','nullLiteral':null}";
    private static final String DEBEZIUM =
            "{'timeMode':'ADAPTIVE','decimalMode':'PRECISE','binaryMode':'BYTES','placeholder':'__debezium_unavailable_value'}";

    private static String fingerprint(String settings) {
        return Yaml.table("key: [id], " + settings).inputFingerprint().replace('"', '\'');
    }

    @Test
    void defaultsAreFingerprintedAsInFormat1() {
        assertThat(fingerprint("columns: {id: INT}"))
                .isEqualTo("['JSON',[['id','INT','id']],null,[],null,{},'OFF',['Z',null,null]," + CSV + "," + DEBEZIUM
                        + "]");
    }

    @Test
    void soAreSettings() {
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
