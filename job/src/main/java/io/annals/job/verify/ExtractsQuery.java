package io.annals.job.verify;

import io.annals.core.journal.Load;
import java.util.List;
import java.util.function.UnaryOperator;

/** The part of a {@link VerifyQuery} that writes every extract out in full for every key, as {@code extracted}. */
final class ExtractsQuery {
    /** Of the extracts in one place, that of the highest rank counts, and among its readings the last. */
    private static final String STATEMENTS = """
            extracts AS (
              SELECT t, src AS keys_like, top / 2 AS standing, MOD(top / 2, 1073741824) AS ld, MOD(top, 2) = 1 AS own FROM (
                SELECT t, src, MAX((pos * 1073741824 + ld) * 2 + part) AS top FROM notes l
                WHERE kind = 'load' AND t < OPEN_END %4$s
                  AND NOT EXISTS (SELECT 1 FROM notes r WHERE r.kind = 'retraction' AND r.k = '' AND r.ld = l.ld)
                GROUP BY t, src)),
            differences AS (
              SELECT k, kind, ld, t AS row_t, %1$s FROM entries WHERE kind IN ('extract-row', 'extract-absence', 'extract-gap')
              UNION ALL SELECT k, 'extract-absence', 0, OPEN_END, %2$s FROM (SELECT DISTINCT k FROM entries WHERE k <> '')),
            spans AS (SELECT *, LEAD(ld) OVER (PARTITION BY k ORDER BY ld) AS next_ld FROM differences),
            said AS (
              SELECT /*+ BROADCAST(x) */ k, kind, standing, own, row_t, x.t, %1$s
              FROM spans s JOIN extracts x ON x.ld >= s.ld AND (s.next_ld IS NULL OR x.ld < s.next_ld) %3$s
              WHERE kind <> 'extract-gap'),
            """;

    private static final String LAST_AT_EACH_TIME = """
            (SELECT * FROM (SELECT *, MAX(standing) OVER (PARTITION BY k, t) AS best FROM said) WHERE standing = best)""";

    /**
     * Whether a row counts at its own time rests on whether the one before it did. Each step therefore settles that, keeps it or
     * turns it round, and so it is what the last step that settled it says, turned round as often as steps since have done so.
     */
    private static final String OWN_TIMES = """
            compared AS (
              SELECT *, kind = 'extract-row' AS there, COALESCE(LEAD(t) OVER w, OPEN_END) AS next_t,
                COALESCE(LAG(kind) OVER w = 'extract-row', FALSE) AS was_there,
                COALESCE(LAG(own) OVER w AND LAG(row_t) OVER w = row_t AND LAG(whole) OVER w = whole, FALSE) AS same
              FROM (SELECT *, CONCAT_WS(',', %3$s) AS whole FROM %2$s) WINDOW w AS (PARTITION BY k ORDER BY t)),
            events AS (
              SELECT *, CASE WHEN own AND there THEN row_t ELSE t END AS wanted FROM compared
              WHERE NOT own OR there <> was_there OR (there AND NOT same)),
            steps AS (
              SELECT *, wanted < next_t AND COALESCE(wanted > LAG(wanted) OVER w, TRUE) AS after_own,
                wanted < next_t AND COALESCE(wanted > LAG(t) OVER w, TRUE) AS after_extract
              FROM events WINDOW w AS (PARTITION BY k ORDER BY t)),
            turned AS (
              SELECT *, SUM(CASE WHEN after_extract AND NOT after_own THEN 1 ELSE 0 END)
                OVER (PARTITION BY k ORDER BY t ROWS UNBOUNDED PRECEDING) AS turns FROM steps),
            timed AS (
              SELECT k, kind, own, there, t, %1$s,
                CASE WHEN MOD(turns + LAST_VALUE(CASE WHEN after_own = after_extract THEN turns + CASE WHEN after_own THEN 1 ELSE 0 END END)
                  OVER (PARTITION BY k ORDER BY t ROWS UNBOUNDED PRECEDING), 2) = 1 THEN wanted ELSE t END AS counts_at
              FROM turned),
            counting AS (
              SELECT k, kind, own, counts_at AS t, %1$s FROM (
                SELECT *, MIN(CASE WHEN there THEN counts_at ELSE OPEN_END END)
                  OVER (PARTITION BY k ORDER BY t DESC ROWS UNBOUNDED PRECEDING) AS next_row_at
                FROM (SELECT * FROM timed WHERE there UNION ALL SELECT k, kind, own, there, t, %1$s, t FROM compared WHERE NOT there))
              WHERE there OR next_row_at > t),
            """;

    private static final String EXTRACTED = """
            extracted AS (
              SELECT k, kind, CAST(0 AS BIGINT) AS ep, '' AS seq, '' AS src, 0 AS part, CAST(0 AS BIGINT) AS pos,
                '' AS cap, '' AS tab, '' AS tx, %s, CASE WHEN own THEN 2 ELSE 3 END AS lvl, OPEN_END AS un, t
              FROM %s x %s),
            """;

    /** A read of a live database says nothing of a key with a change that it may not have seen. */
    private static final String SETTLED = """
            WHERE NOT EXISTS (SELECT 1 FROM (
              SELECT /*+ BROADCAST(n) */ b.k, n.t FROM counted b, notes n
              WHERE n.kind = 'unsettled' AND b.kind IN ('change', 'delete', 'version') AND b.t >= n.un AND b.t <= n.t) u
              WHERE u.k = x.k AND u.t = x.t AND NOT x.own)""";

    private ExtractsQuery() {}

    /** The function lists the cells, each in a form that has its number in it. */
    static String sql(JournalContents journal, UnaryOperator<String> cells) {
        List<Load> extracts = journal.extracts();
        boolean scopes = extracts.stream().anyMatch(load -> !load.scope().isWhole());
        boolean ownTimes = extracts.stream().anyMatch(load -> load.details().ownTime());
        String said = scopes ? LAST_AT_EACH_TIME : "said";
        return STATEMENTS.formatted(
                        cells.apply("c%d"),
                        cells.apply("'n'"),
                        scopes ? "AND k LIKE keys_like" : "",
                        journal.rereadings() ? "AND NOT EXISTS (SELECT 1 FROM replaced x WHERE x.ld = l.ld)" : "")
                + (ownTimes ? OWN_TIMES.formatted(cells.apply("c%d"), said, cells.apply("COALESCE(c%d, '-')")) : "")
                + EXTRACTED.formatted(
                        cells.apply("c%d"), ownTimes ? "counting" : said, journal.unsettled() ? SETTLED : "");
    }
}
