package io.annals.testing.model;

import io.annals.core.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Something that is done to a table. */
public sealed interface Step {
    record Send(List<Fact> facts) implements Step {}

    record LoadChanges(List<Fact> facts) implements Step {}

    /** The scope is an id, or null for all. A row whose u is text is bad. A read of a live database is unsettled from some hour on. */
    record LoadExtract(int time, List<Fact> rows, Integer scope, boolean ownTime, Integer unsettledFrom)
            implements Step {
        public LoadExtract(int time, List<Fact> rows, Integer scope, boolean ownTime) {
            this(time, rows, scope, ownTime, null);
        }

        public LoadExtract(int time, List<Fact> rows) {
            this(time, rows, null, false);
        }
    }

    /** Each row's {@code until} is its end. */
    record LoadVersions(List<Fact> rows) implements Step {}

    record RetractLoad(int number) implements Step {}

    record RetractKey(int id, int time) implements Step {}

    /** The changes from one hour up to another. The id, the value of u and the column that is taken back are null where they narrow nothing. */
    record RetractSpan(int from, int to, Integer id, Integer u, String column) implements Step {}

    record Undo(int number) implements Step {}

    record LoadOverride(List<Fact> facts) implements Step {}

    record Erase(int id) implements Step {}

    /** Moves the cut-off to an hour. */
    record Expire(int hour) implements Step {}

    /** Erases each key that has ever had a value of b. */
    record EraseWhere(int b) implements Step {}

    /** Erases a in the rows that have a value of b. */
    record EraseColumn(int b) implements Step {}

    /** Rows of an extract or of versions as JSON Lines. The mark keeps two loads from having the same content. */
    static List<String> lines(List<Fact> rows, int mark) {
        return rows.stream()
                .map(fact -> {
                    Map<String, Object> row = new LinkedHashMap<>(fact.values());
                    row.put("id", fact.id());
                    row.put("valid_from", Fact.instant(fact.time()).toString());
                    row.put(
                            "valid_to",
                            fact.until() == null
                                    ? null
                                    : Fact.instant(fact.until()).toString());
                    row.put("at", row.get("valid_from"));
                    row.put("mark", mark);
                    return Json.write(row);
                })
                .toList();
    }
}
