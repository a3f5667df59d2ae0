package io.annals.job.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Splits SQL into its tokens, and into its statements, which Flink's parser only takes one at a time. */
final class Script {
    /** Quoted text and comments, in which a semicolon ends nothing; or else a word or one character. */
    private static final Pattern TOKEN = Pattern.compile(
            "(?s)(?<comment>--[^\\n]*+|/\\*(?!\\+).*?\\*/|\\s++)|'[^']*+'|(?:`[^`]*+`)++|\"[^\"]*+\"|[\\p{L}\\p{N}_$]++|.");

    /** A statement, and the line on which it starts. */
    record Statement(String text, int line) {}

    /** A word, a quoted text or a sign, and where it starts. */
    record Token(String text, int start) {
        int end() {
            return start + text.length();
        }

        /** The text as a keyword is compared. */
        String word() {
            return text.toUpperCase(Locale.ROOT);
        }

        boolean isName() {
            return text.matches("(?s)[`_\\p{L}].*");
        }

        /** The text without any backticks around it. */
        String name() {
            return text.length() > 1 && text.startsWith("`")
                    ? text.substring(1, text.length() - 1).replace("``", "`")
                    : text;
        }
    }

    private Script() {}

    /** Comments are left out. */
    static List<Token> tokens(String sql) {
        List<Token> tokens = new ArrayList<>();
        for (Matcher token = TOKEN.matcher(sql); token.find(); ) {
            if (token.group("comment") == null) {
                tokens.add(new Token(token.group(), token.start()));
            }
        }
        return tokens;
    }

    /** Flink's parser takes a name such as {@code customers$known} only in backticks. */
    static String quoteKnown(String sql) {
        return TOKEN.matcher(sql)
                .replaceAll(token -> Matcher.quoteReplacement(
                        token.group().matches("[\\p{L}_].*\\$known") ? "`" + token.group() + "`" : token.group()));
    }

    static List<Statement> split(String sql) {
        List<Statement> statements = new ArrayList<>();
        int start = -1;
        boolean inSet = false;
        String previous = "";
        for (Token token : tokens(sql)) {
            String word = token.word();
            // EXECUTE STATEMENT SET BEGIN INSERT ...; INSERT ...; END is one statement.
            inSet = (inSet || (previous.equals("SET") && word.equals("BEGIN")))
                    && !(previous.equals(";") && word.equals("END"));
            if (!word.equals(";")) {
                start = start < 0 ? token.start() : start;
            } else if (!inSet && start >= 0) {
                statements.add(statement(sql, start, token.start()));
                start = -1;
            }
            previous = word;
        }
        if (start >= 0) {
            statements.add(statement(sql, start, sql.length()));
        }
        return statements;
    }

    private static Statement statement(String sql, int start, int end) {
        return new Statement(sql.substring(start, end), 1 + StringUtils.countMatches(sql.substring(0, start), '\n'));
    }
}
