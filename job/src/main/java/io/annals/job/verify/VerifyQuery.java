package io.annals.job.verify;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.annals.core.erasure.ColumnErasures;
import io.annals.core.journal.Expiry;
import io.annals.core.row.TableSchema;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;

/**
 * The rules as SQL over the views {@code entries}, {@code notes} (the control entries), {@code retracted}, {@code unlisted} and {@code history}, which
 * {@link VerifyRows} describes. It yields the keys whose stored rows are not exactly the expected ones. Expected rows
 * never overlap, so an overlap or a second current row is always such a difference.
 */
record VerifyQuery(TableSchema tableSchema, JournalContents journal) {
    private static final String OPEN = Long.MAX_VALUE + "";

    private static final String ORDER = "ORDER BY t, lvl, seq, ep, src, part, pos";

    /** Leaves out the truncates of other tables than the one that the key's last change came from. */
    private static final String OF_OWN_SOURCE = """
            own_source AS (
              SELECT * FROM (
                SELECT *, LAST_VALUE(CASE WHEN kind <> 'truncate' THEN NULLIF(tab, '') END)
                  OVER (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING) AS last_tab FROM %s)
              WHERE kind <> 'truncate' OR tab = '' OR tab = last_tab %s),
            """;

    /**
     * Leaves out the deletes after which their transaction still has a row with the key. The balance is of the transaction's
     * creations and deletes so far. Where it is 0, the key exists if it did before the transaction, which the last one that settled
     * it tells.
     */
    private static final String LAST_ROW_DELETED = """
            marked AS (
              SELECT *, CASE WHEN tx <> '' AND LAG(tx) OVER w = tx AND LAG(t) OVER w = t THEN 0 ELSE 1 END AS begins,
                COALESCE(tx = '' OR LEAD(tx) OVER w <> tx OR LEAD(t) OVER w <> t, TRUE) AS commits
              FROM %s WINDOW w AS (PARTITION BY k IN_ORDER)),
            numbered AS (
              SELECT *, SUM(begins) OVER (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING) - 1 AS txn FROM marked),
            copies AS (
              SELECT *, ROW_NUMBER() OVER (PARTITION BY k, txn, seq, step IN_ORDER) - 1 AS repeats FROM (
                SELECT *, CASE WHEN kind = 'delete' THEN -1 WHEN cap LIKE 'creation%%' THEN 1 ELSE 0 END AS step FROM numbered)),
            balanced AS (
              SELECT *, COALESCE(SUM(CASE WHEN repeats = 0 THEN step ELSE 0 END)
                OVER (PARTITION BY k, txn IN_ORDER ROWS UNBOUNDED PRECEDING), 0) AS balance FROM copies),
            last_deleted AS (
              SELECT * FROM (
                SELECT *, LAST_VALUE(CASE
                    WHEN NOT commits THEN CAST(NULL AS INT)
                    WHEN kind = 'delete' AND tx <> '' THEN NULLIF(balance, 0)
                    WHEN kind IN (GONE) THEN -1 ELSE 1 END)
                  OVER (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING) AS settled FROM balanced)
              WHERE NOT (kind = 'delete' AND tx <> '' AND (balance > 0 OR (balance = 0 AND COALESCE(settled > 0, FALSE))))),
            """;

    /**
     * Leaves out the changes that keep the filter's verdict from before, where that is against them: first those whose key's last row or own
     * delete has failed the filter, and then those that need a row before them and have none.
     */
    private static final String INSIDE_FILTER = """
            not_filtered_out AS (
              SELECT * FROM (
                SELECT *, LAST_VALUE(CASE WHEN cap LIKE '%%/filtered-out' THEN 1
                    WHEN cap LIKE '%%/if-present' OR cap LIKE '%%/unless-filtered-out' OR kind IN ('truncate', 'extract-absence') THEN CAST(NULL AS INT)
                    ELSE 0 END) OVER (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING) AS filtered_out
                FROM %s)
              WHERE cap NOT LIKE '%%/unless-filtered-out' OR COALESCE(filtered_out, 0) = 0),
            inside_filter AS (
              SELECT * FROM (
                SELECT *, LAST_VALUE(CASE WHEN cap LIKE '%%/if-present' THEN CAST(NULL AS INT) WHEN kind IN (GONE) THEN 0 ELSE 1 END)
                    OVER (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING) AS present
                FROM not_filtered_out)
              WHERE cap NOT LIKE '%%/if-present' OR present = 1),
            """;

    /** A column that is dropped now is compared by its last value, and shown as null. Any other was null meanwhile. */
    private static final String LAST_OF_DROPPED = "COALESCE(LAST_VALUE(NULLIF(c%1$d, 'x')) OVER so_far, 'n')";

    private static final String LAST =
            "COALESCE(LAST_VALUE(CASE WHEN c%1$d = 'x' THEN 'n' ELSE c%1$d END) OVER so_far, 'n')";

    /**
     * Gives the instant of a key's baseline the note that an expiry has left there. A version opens at that instant, and it began where
     * the note says if it has the note's tracked values.
     */
    private static final String BEGUN = """
            starts AS (SELECT k AS sk, t AS st, un AS s_from, cap <> '' AS respaced, %1$s FROM entries WHERE kind = 'version-start'),
            begun AS (
              SELECT *, CASE WHEN holds THEN s_from END AS began_at, CASE WHEN holds THEN CONCAT_WS(',', %2$s) END AS began_with
              FROM (
                SELECT *, sk IS NOT NULL AS has_expired, COALESCE(st = t, FALSE) AS at_start, st = t AND s_from < OPEN_END %3$s AS holds
                FROM filled LEFT JOIN starts ON sk = k)),""";

    private static final String NOT_BEGUN = """
            begun AS (SELECT *, CAST(NULL AS BIGINT) AS began_at, CAST(NULL AS STRING) AS began_with, FALSE AS has_expired FROM filled),""";

    private static final String VERSIONS = """
            filled AS (
              SELECT k, t, un, kind NOT IN (GONE) AS alive, cap LIKE 'mysql-snapshot%%' AS spaced %1$s,
                LEAD(t) OVER (PARTITION BY k IN_ORDER) AS next_t
              FROM %2$s
              WINDOW so_far AS (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING)),
            %8$s
            instants AS (
              SELECT k, t, alive, LEAST(un, COALESCE(next_t, OPEN_END)) AS ends_at, CONCAT_WS(',', %3$s) AS vals,
                NOT COALESCE(alive AND LAG(alive) OVER w AND LAG(un) OVER w >= t %4$s, FALSE) AS opens, began_at, began_with, has_expired
              FROM begun WHERE next_t IS NULL OR next_t > t
              WINDOW w AS (PARTITION BY k ORDER BY t)),
            runs AS (
              SELECT k, alive, ends_at, vals AS latest_vals, has_expired,
                LAST_VALUE(CASE WHEN opens THEN COALESCE(began_at, t) END) OVER so_far AS starts_at,
                LAST_VALUE(CASE WHEN opens THEN COALESCE(began_with, vals) END) OVER so_far AS first_vals,
                COALESCE(LEAD(opens) OVER (PARTITION BY k ORDER BY t), TRUE) AS closes
              FROM instants WINDOW so_far AS (PARTITION BY k ORDER BY t ROWS UNBOUNDED PRECEDING))
            SELECT DISTINCT k FROM (
              SELECT k FROM (
                SELECT * FROM (SELECT k, %5$s AS starts_at, ends_at, %6$s AS vals, 1 AS n FROM runs WHERE alive AND closes %7$s) %9$s
                UNION ALL SELECT k, starts_at, ends_at, vals, -1 FROM history)
              GROUP BY k, starts_at, ends_at, vals HAVING SUM(n) <> 0)
            """;

    String sql() {
        Long firstFrom = tableSchema.tracking().firstFrom();
        String start = firstFrom == null
                ? "starts_at"
                : "CASE WHEN NOT has_expired AND starts_at = MIN(starts_at) OVER (PARTITION BY k) THEN LEAST(starts_at, "
                        + firstFrom + ") ELSE starts_at END";
        boolean versions = tableSchema.validity() != null;
        Predicate<String> tracked = tableSchema.tracking().tracked()::contains;
        Predicate<String> mayBeJson = column ->
                journal.spacing() && tableSchema.struct().fieldType(column).typeId() == Type.TypeID.STRING;
        String repeats = each(" AND c%1$d = LAG(c%1$d) OVER w", "", tracked.and(mayBeJson.negate()))
                + each(
                        " AND (c%1$d = LAG(c%1$d) OVER w OR (spaced <> LAG(spaced) OVER w"
                                + " AND SPLIT_INDEX(c%1$d, '~', 0) = SPLIT_INDEX(LAG(c%1$d) OVER w, '~', 0)))",
                        "", tracked.and(mayBeJson));
        Predicate<String> dropped = tableSchema.tracking().dropped()::contains;
        String carried = each(", " + LAST_OF_DROPPED + " AS c%1$d", "", dropped)
                + each(", " + LAST + " AS c%1$d", "", dropped.negate())
                + each(", c%1$d AS given%1$d", "", column -> true);
        UnaryOperator<String> cells = this::cells;
        StringBuilder parts = new StringBuilder("WITH ")
                .append(ChangesQuery.sql(
                        journal, requireNonNullElse(tableSchema.tracking().restores(), List.of()), cells));
        String input = "changes";
        if (!journal.extracts().isEmpty()) {
            parts.append(ExtractsQuery.sql(journal, cells));
            input = "(SELECT * FROM changes UNION ALL SELECT * FROM extracted)";
        }
        if (journal.absences()) {
            input = "(SELECT * FROM " + input + " UNION ALL SELECT * FROM absences)";
        }
        if (journal.truncatesOfSources()) {
            parts.append(OF_OWN_SOURCE.formatted(input, journal.severalSources() ? "" : "OR last_tab IS NULL"));
            input = "own_source";
        }
        if (journal.creations()) {
            parts.append(LAST_ROW_DELETED.formatted(input));
            input = "last_deleted";
        }
        if (journal.untested()) {
            parts.append(INSIDE_FILTER.formatted(input));
            input = "inside_filter";
        }
        for (int i = 0; i < journal.erasures().size(); i++) {
            ColumnErasures.Rule rule = journal.erasures().get(i);
            Predicate<String> erased = column -> rule.erased().get(tableSchema.indexOf(column));
            String tested = Arrays.stream(rule.tested())
                    .mapToObj(index -> String.format(
                            Locale.ROOT,
                            dropped.test(tableSchema.columns().get(index).name()) ? LAST_OF_DROPPED : LAST,
                            index))
                    .collect(joining(", "));
            String columns = each("c%d", ", ", erased.negate())
                    + each(", CASE WHEN hit THEN 'n' ELSE c%1$d END AS c%1$d", "", erased);
            parts.append(erased(i, columns, tested, input));
            input = "erased" + i;
        }
        boolean expired = journal.cutOff() != Expiry.NO_CUT_OFF && versions;
        Predicate<String> compared = tracked.and(dropped.negate());
        String begun = BEGUN.formatted(
                cells("COALESCE(c%1$d, 'n') AS s%1$d"),
                cells("s%d"),
                each(" AND c%1$d = s%1$d", "", compared.and(mayBeJson.negate()))
                        + each(
                                " AND (c%1$d = s%1$d OR (respaced AND SPLIT_INDEX(c%1$d, '~', 0) = SPLIT_INDEX(s%1$d, '~', 0)))",
                                "", compared.and(mayBeJson)));
        String sql = parts
                + VERSIONS.formatted(
                        carried,
                        input,
                        each("CASE WHEN given%1$d = 'x' THEN 'n' ELSE c%1$d END", ", ", column -> true),
                        repeats
                                + (tableSchema.tracking().ends() ? " AND un = LAG(un) OVER w" : "")
                                + (expired ? " AND NOT at_start" : ""),
                        versions ? start : "-OPEN_END - 1",
                        tableSchema.tracking().latest() ? "latest_vals" : "first_vals",
                        versions ? "" : "AND ends_at = OPEN_END",
                        expired ? begun : NOT_BEGUN,
                        expired ? "WHERE ends_at > " + journal.cutOff() : "");
        return expand(sql);
    }

    /** The query of the view {@code unlisted}, which {@link #sql} needs if any retraction lists places. */
    String unlisted() {
        return expand(ChangesQuery.unlisted(journal, this::cells));
    }

    private String cells(String form) {
        return each(form, ", ", column -> true);
    }

    private static String expand(String sql) {
        return sql.replace("OPEN_END", OPEN)
                .replace("IN_ORDER", ORDER)
                .replace(
                        "GONE",
                        "'delete', 'read-gone', 'truncate', 'version-end', 'extract-absence', 'override-delete'");
    }

    private String each(String format, String separator, Predicate<String> columns) {
        return IntStream.range(0, tableSchema.columns().size())
                .filter(index -> columns.test(tableSchema.columns().get(index).name()))
                .mapToObj(index -> String.format(Locale.ROOT, format, index))
                .collect(joining(separator));
    }

    /** Makes the erased columns null in each change whose resolved values are those of an erasure. */
    private static String erased(int rule, String columns, String tested, String input) {
        return String.format(Locale.ROOT, """
            erased%1$d AS (
              SELECT k, kind, t, lvl, seq, ep, src, part, pos, un, cap, %2$s FROM (
                SELECT *, IS_ERASED(%1$d, CONCAT_WS(',', %3$s)) AS hit FROM %4$s
                WINDOW so_far AS (PARTITION BY k IN_ORDER ROWS UNBOUNDED PRECEDING))),
            """, rule, columns, tested, input);
    }
}
