package io.annals.job.verify;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The part of a {@link VerifyQuery} that finds the changes that count, and gives each the instant and the rank at which it does,
 * as {@code changes}. Every truncate is written out as a change of every key.
 */
final class ChangesQuery {
    private static final String COUNTED = """
            unretracted AS (
              SELECT * FROM entries e
              WHERE kind IN ('change', 'delete', 'snapshot-read', 'snapshot-gap', 'version', 'version-end', 'override', 'override-delete') %s %s),
            """;

    private static final String NOT_RETRACTED = """
            AND NOT EXISTS (SELECT 1 FROM notes r WHERE r.kind = 'retraction' AND r.k = '' AND r.ld = e.ld)
            AND NOT EXISTS (SELECT 1 FROM notes r WHERE r.kind = 'retraction' AND r.k = e.k AND r.t = e.t AND r.ep > e.ep)
            """;

    private static final String TRUNCATED = """
            UNION ALL
            SELECT /*+ BROADCAST(t) */ e.k, kind, ep, ld, t, un, seq, lg, src, part, pos, cap, tab, tx, sent, %s
            FROM (SELECT DISTINCT k FROM entries WHERE k <> '') e, notes t
            WHERE kind = 'truncate'
              AND NOT EXISTS (SELECT 1 FROM notes r WHERE r.kind = 'retraction' AND r.k = '' AND r.ld = t.ld)
            """;

    /** Of a file's readings only the last counts, with the origin of the first. */
    private static final String LAST_READINGS = """
            replaced AS (
              SELECT CAST(pos AS INT) AS ld, part FROM notes n WHERE kind = 'replaces'
                AND NOT EXISTS (SELECT 1 FROM notes r WHERE r.kind = 'retraction' AND r.k = '' AND r.ld = n.ld)),
            ranked AS (
              SELECT e.k, e.kind, e.ep AS own_ep, COALESCE(f.ep, e.ep) AS ep, e.t, e.un, e.seq, e.lg, e.src,
                COALESCE(CAST(f.pos AS INT), e.part) AS part, e.pos, e.cap, e.tab, e.tx, e.sent, %s
              FROM unretracted e LEFT JOIN (SELECT ld, part, ep, pos FROM notes WHERE kind = 'rank') f ON f.ld = e.ld AND f.part = e.part
              WHERE NOT EXISTS (SELECT 1 FROM replaced x WHERE x.ld = e.ld AND x.part = e.part)),
            """;

    /**
     * A retraction lists the places of its changes. It has a later epoch's change too if that is the same Kafka record, with a time in
     * the span. A snapshot's read that is taken back leaves a gap.
     *
     * <p>The listed changes are not joined back to all changes: with several subtasks, Flink's plan for that join loses matches.
     */
    private static final String NOT_LISTED = """
            listed AS (
              SELECT k, kind, e.ep, t, un, seq, lg, e.src, e.part, e.pos, cap, tab, tx, sent, %1$s, LISTAGG(r.cols, '') AS cols
              FROM ranked e JOIN retracted r ON %3$s
              GROUP BY k, kind, e.ep, t, un, seq, lg, e.src, e.part, e.pos, cap, tab, tx, sent, %1$s)
            SELECT k, kind, ep, t, un, seq, lg, src, part, pos, cap, tab, tx, sent, %1$s FROM ranked e
            WHERE NOT EXISTS (SELECT 1 FROM retracted r WHERE %3$s)
            UNION ALL
            SELECT k, CASE WHEN POSITION('*' IN cols) > 0 THEN 'snapshot-gap' ELSE kind END,
              ep, t, un, seq, lg, src, part, pos, cap, tab, tx, sent, %2$s
            FROM listed WHERE POSITION('*' IN cols) = 0 OR kind IN ('snapshot-read', 'snapshot-gap')
            """;

    private static final String IS_LISTED = """
            r.src = e.src AND r.part = e.part AND r.pos = e.pos AND r.gone = (e.kind IN (GONE)) AND e.own_ep < r.until_ep
              AND (e.ep = r.ep OR (r.rereadable AND e.own_ep > r.made_in AND e.t >= r.from_t AND e.t < r.to_t))
            """;

    /** A change of a server's log takes the time of any that is later in it and up to an hour earlier. */
    private static final String IN_LOG_ORDER = """
            inverted AS (
              SELECT DISTINCT k, lg, seq, t FROM (
                SELECT k, lg, seq, t, MIN(t) OVER (PARTITION BY k, lg ORDER BY seq DESC ROWS UNBOUNDED PRECEDING) AS earliest
                FROM counted WHERE lg <> '')
              WHERE earliest < t),
            moved AS (
              SELECT a.k, a.lg, a.seq, a.t, MIN(b.t) AS moved_to FROM inverted a JOIN counted b
                ON b.k = a.k AND b.lg = a.lg AND b.seq > a.seq AND b.t < a.t AND b.t >= a.t - 3600000000 %s
              GROUP BY a.k, a.lg, a.seq, a.t),
            """;

    /** A snapshot read takes the time of any change that follows it in the log and is up to a week earlier. */
    private static final String OVERTAKEN = """
            overtaken AS (
              SELECT a.k, a.t, a.seq, a.tab, a.sent, MIN(b.t) AS overtaken_at
              FROM (SELECT DISTINCT k, t, seq, tab, sent FROM counted WHERE kind = 'snapshot-read') a JOIN counted b
                ON b.k = a.k AND b.kind IN ('change', 'delete', 'truncate') AND b.t < a.t AND b.t >= a.t - 604800000000 %s
                AND (b.seq > a.seq OR (b.sent < OPEN_END AND b.sent >= CASE WHEN a.sent < OPEN_END THEN a.sent ELSE a.t END))
                AND (b.kind <> 'truncate' OR b.tab = a.tab OR b.tab = '' OR a.tab = '')
              GROUP BY a.k, a.t, a.seq, a.tab, a.sent),
            """;

    private static final String MOVED_JOIN =
            " LEFT JOIN moved m ON m.k = c.k AND m.lg = c.lg AND m.seq = c.seq AND m.t = c.t";

    private static final String OVERTAKEN_JOIN = " LEFT JOIN overtaken o ON c.kind = 'snapshot-read'"
            + " AND o.k = c.k AND o.t = c.t AND o.seq = c.seq AND o.tab = c.tab AND o.sent = c.sent";

    private static final String CHANGES = """
            changes AS (
              SELECT c.k, CASE WHEN kind = 'snapshot-read' AND (cap LIKE '%%/deleted' OR cap LIKE '%%/filtered-out') THEN 'read-gone' ELSE kind END AS kind,
                ep, CASE WHEN kind LIKE 'override%%' THEN LPAD(CAST(ep AS STRING), 20, '0') || c.seq ELSE c.seq END AS seq,
                src, part, pos, cap, c.tab, tx, %s,
                CASE WHEN kind = 'version-end' THEN 0 WHEN kind LIKE 'override%%' THEN 4 %s ELSE 2 END AS lvl,
                CASE WHEN kind = 'version' THEN OPEN_END ELSE un END AS un,
                COALESCE(%s c.t) AS t
              FROM counted c %s WHERE kind <> 'snapshot-gap'),
            """;

    /** A snapshot's absence is a truncate of each key that has neither one of its reads nor an earlier change that follows it in the log. */
    private static final String ABSENCES = """
            absences AS (
              SELECT k, 'truncate' AS kind, ep, seq, src, part, pos, cap, tab, tx, %s, 2 AS lvl, un, t FROM (
                SELECT /*+ BROADCAST(n) */ e.k, ep, seq, src, part, pos, cap, tab, tx, un, t, sent
                FROM (SELECT DISTINCT k FROM entries WHERE k <> '') e, notes n WHERE n.kind = 'absence') a
              WHERE NOT EXISTS (SELECT 1 FROM counted b WHERE b.k = a.k AND b.t >= a.t - 604800000000 AND (
                (b.kind IN ('snapshot-read', 'snapshot-gap') AND b.seq = a.seq AND b.t <= a.t + 604800000000)
                OR (b.kind IN ('change', 'delete') AND b.t < a.t %s
                  AND (b.seq > a.seq OR (b.sent < OPEN_END AND b.sent >= CASE WHEN a.sent < OPEN_END THEN a.sent ELSE a.t END)))))),
            """;

    private ChangesQuery() {}

    /** The function lists the cells, each in a form that has its number in it. */
    static String sql(JournalContents journal, List<Long> restores, UnaryOperator<String> cells) {
        String noRestoreBetween = restores.stream()
                .map(time -> " AND NOT (b.t < " + time + " AND a.t >= " + time + ")")
                .collect(joining());
        return ranked(journal, cells)
                + "counted AS (SELECT * FROM " + (journal.places() ? "unlisted" : "ranked") + "),\n"
                + (journal.logs() ? IN_LOG_ORDER.formatted(noRestoreBetween) : "")
                + (journal.reads() ? OVERTAKEN.formatted(noRestoreBetween) : "")
                + (journal.absences() ? ABSENCES.formatted(cells.apply("'n' AS c%d"), noRestoreBetween) : "")
                + CHANGES.formatted(
                        cells.apply("c%d"),
                        journal.reads() ? "WHEN overtaken_at IS NOT NULL THEN 1" : "",
                        (journal.reads() ? "overtaken_at," : "") + (journal.logs() ? "moved_to," : ""),
                        (journal.logs() ? MOVED_JOIN : "") + (journal.reads() ? OVERTAKEN_JOIN : ""));
    }

    /** The query of the view {@code unlisted}: what is left of the changes after the retractions that list places. */
    static String unlisted(JournalContents journal, UnaryOperator<String> cells) {
        String leftOut = "CASE WHEN POSITION('<%1$d>' IN cols) > 0 THEN CAST(NULL AS STRING) ELSE c%1$d END";
        return "WITH " + ranked(journal, cells)
                + NOT_LISTED.formatted(cells.apply("c%d"), cells.apply(leftOut), IS_LISTED);
    }

    private static String ranked(JournalContents journal, UnaryOperator<String> cells) {
        return COUNTED.formatted(
                        journal.retractions() ? NOT_RETRACTED : "",
                        journal.truncates() ? TRUNCATED.formatted(cells.apply("'n'")) : "")
                + (journal.rereadings()
                        ? LAST_READINGS.formatted(cells.apply("c%d"))
                        : "ranked AS (SELECT *, ep AS own_ep FROM unretracted),\n");
    }
}
