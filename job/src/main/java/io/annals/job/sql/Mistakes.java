package io.annals.job.sql;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import java.time.ZoneId;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Words Flink's objections to a statement for the one who wrote it. */
final class Mistakes {
    private static final Pattern PLACE = Pattern.compile("\\bline (\\d+), column (\\d+)");
    private static final Pattern TIME_LITERAL = Pattern.compile("(?s)casting literal.* to TIMESTAMP");

    private Mistakes() {}

    /** Flink counts lines from the statement's start, and lists every token that it could have taken. */
    static UsageException explain(RuntimeException error, String place, int firstLine, ZoneId zone) {
        String reasons = ExceptionUtils.getThrowableList(error).stream()
                .map(cause -> String.valueOf(cause.getMessage())
                        .replaceAll("(?s)\\s*(Was expecting|Table options are).*", "")
                        .strip())
                .reduce((outer, inner) -> outer.contains(inner) ? outer : outer + "\n" + inner)
                .orElseThrow();
        if (reasons.contains("does not support type") && reasons.contains("TIMESTAMP_WITH_LOCAL_TIME_ZONE")) {
            return new UsageException(place
                    + "Flink's LAG and LEAD take no instants. Cast first, as in LAG(CAST(valid_to AS TIMESTAMP(6))), which gives the local time in "
                    + zone + ".");
        }
        String inScript = PLACE.matcher(reasons)
                .replaceAll(at -> "line " + (Integer.parseInt(at.group(1)) + firstLine - 1) + ", column $2");
        return new UsageException(place + inScript + wayOut(reasons, zone));
    }

    /** The same for a statement that failed while it ran, where there is something to add. */
    static RuntimeException explainFailure(RuntimeException error, String place) {
        String trace = ExceptionUtils.getStackTrace(error);
        return trace.contains("org.apache.flink.formats.csv")
                ? new UserException(place + "A CSV file cannot be read: " + AnnalsException.reason(error)
                        + ". If it has a header, read it with 'connector' = '" + FilesSourceFactory.CONNECTOR
                        + "' and 'path'.")
                : error;
    }

    private static String wayOut(String reasons, ZoneId zone) {
        if (TIME_LITERAL.matcher(reasons).find()) {
            return "\nWrite a time as TIMESTAMP '2024-01-31 12:00:00', with no offset. It is read in " + zone + ".";
        }
        if (reasons.contains("primary key") && reasons.contains("equivalence condition")) {
            return "\nA temporal join needs the whole key. Add its other columns to the ON, each with an equals sign.";
        }
        if (reasons.contains("Sort on a non-time-attribute")) {
            return "\nThis statement runs as a streaming job, since the script has set that mode or a table has no end. Leave ORDER BY out, or give"
                    + " the table an end, such as Kafka's 'scan.bounded.mode' = 'latest-offset'.";
        }
        if (reasons.contains("same rowtime type")) {
            return "\nA history's times are instants. Declare the facts' time as TIMESTAMP_LTZ(3).";
        }
        if (reasons.contains("only supports 'FOR SYSTEM_TIME AS OF' left table's time attribute")) {
            return "\nFacts that do not end need a watermark. Declare their time as TIMESTAMP_LTZ(3), with WATERMARK FOR that column.";
        }
        if (reasons.contains("factory for identifier 'parquet'")) {
            return "\nRead Parquet with 'connector' = '" + FilesSourceFactory.CONNECTOR + "' and 'path'.";
        }
        return reasons.contains("Non-query expression")
                ? "\nA statement starts with a word such as SELECT. To run a file, write -f before its name."
                : "";
    }
}
