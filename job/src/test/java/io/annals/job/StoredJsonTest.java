package io.annals.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.LoadKind;
import io.annals.core.Json;
import io.annals.core.journal.FileId;
import io.annals.core.journal.Load;
import io.annals.core.row.Tracking;
import io.annals.core.source.Offsets;
import io.annals.job.source.FeedPosition;
import io.annals.store.catalog.CommitStamp;
import io.annals.store.commit.CommitPosition;
import io.annals.store.heartbeat.HeartbeatRecord;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A component that was renamed would silently read as 0 or null. These texts are in tables and savepoints, and never change. */
class StoredJsonTest {
    private static final String STAMP = "{'epoch':2,'run':'r','number':3}";
    private static final String OFFSETS = "{'next':{'t':{'0':5}}}";

    static Stream<Arguments> stored() {
        CommitStamp stamp = new CommitStamp(2, "r", 3);
        Offsets offsets = new Offsets(Map.of("t", Map.of(0, 5L)));
        return Stream.of(
                Arguments.of(stamp, STAMP),
                Arguments.of(offsets, OFFSETS),
                Arguments.of(
                        new FeedPosition(0, 179, "j", "long", "b", 7),
                        "{'first':0,'last':179,'journal':'j','key':'long','basis':'b','snapshot':7}"),
                Arguments.of(
                        new CommitPosition("a b", stamp, stamp, offsets, null),
                        "{'tables':'a b','journal':" + STAMP + ",'history':" + STAMP + ",'offsets':" + OFFSETS + "}"),
                Arguments.of(
                        new Tracking(List.of("a"), List.of("b"), List.of("c"), true, true, 9, null, null, null),
                        "{'tracked':['a'],'untracked':['b'],'dropped':['c'],'latest':true,'ends':true,'openEnd':9}"),
                Arguments.of(
                        new Load.Details(
                                "extract",
                                List.of("a.csv"),
                                "f",
                                null,
                                2,
                                1,
                                null,
                                false,
                                null,
                                List.of(),
                                List.of(),
                                null),
                        "{'content':'extract','files':['a.csv'],'fingerprint':'f','records':2,'rejects':1}"),
                Arguments.of(
                        new Load.Reading("d", 9, List.of(new FileId(2, 0)), new FileId(1, 3), true),
                        "{'digest':'d','size':9,'replaces':[{'load':2,'file':0}],'rank':{'load':1,'file':3},'restores':true}"),
                Arguments.of(new Load.Unchanged(new FileId(1, 0), "d"), "{'reading':{'load':1,'file':0},'digest':'d'}"),
                Arguments.of(new Load.Dating("UTC", true), "{'zone':'UTC','byPath':true}"),
                Arguments.of(new LoadKind.ChangesAt(4), "{'at':4}"),
                Arguments.of(new LoadKind.Changes(), "{}"),
                Arguments.of(new LoadKind.Extract(4), "{'time':4}"),
                Arguments.of(new LoadKind.Versions("a", "b", null), "{'from':'a','to':'b'}"),
                Arguments.of(
                        new HeartbeatRecord(
                                "h",
                                1,
                                2,
                                3,
                                "i",
                                HeartbeatRecord.Role.JOB,
                                HeartbeatRecord.State.YIELDED,
                                4,
                                null,
                                null,
                                null,
                                null),
                        "{'host':'h','pid':1,'processStart':2,'at':3,'id':'i','role':'JOB','state':'YIELDED','epoch':4}"));
    }

    @ParameterizedTest
    @MethodSource("stored")
    void isWrittenAndReadAsItAlwaysWas(Object value, String text) {
        String json = text.replace('\'', '"');

        assertThat(Json.write(value)).isEqualTo(json);
        assertThat(Json.read(json, value.getClass())).isEqualTo(value);
    }
}
