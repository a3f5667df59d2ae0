package io.annals.connectors.formats.expression;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/**
 * Which fields an expression names. Flink must be told that, and their types, before it can say anything else of the expression. So the text is
 * only split into tokens here, and Flink's parser is asked of each word whether it stands for a value: in {@code EXTRACT(DOW FROM sold)}, sold
 * does and DOW does not.
 *
 * @param sql the expression with each dotted path as one quoted name
 * @param problem why it can be no expression of a pipeline, whatever its fields' types, or null
 */
public record ExpressionSyntax(
        String sql, List<Reference> references, @Nullable String problem) implements ExpressionCache.Answer {
    private static final String NAME = "`(?:[^`]|``)*+`|[\\p{L}_$][\\p{L}\\p{N}_$]*+";
    private static final Pattern TOKEN =
            Pattern.compile("(?s)(?i:[xn]|u&|_\\w+)?'(?:[^']|'')*+'|--[^\\n]*|/\\*.*?\\*/|\\d[\\w.]*|" + NAME + "|\\S");

    /** Flink's functions whose results do not follow from their arguments alone. */
    private static final Pattern UNSTEADY = Pattern.compile(
            "(?i)RAND|RAND_INTEGER|UUID|NOW|PROCTIME|SOURCE_WATERMARK|CURRENT_\\w+|LOCALTIME(STAMP)?|(SESSION_|SYSTEM_)?USER");

    /**
     * A field, and what the expression takes from inside it.
     *
     * @param path its name or dotted path, up to any subscript
     * @param inner the dotted paths of the fields that follow a subscript, as sku does in {@code items[1].sku}
     * @param asText its type if it holds nothing but text: a STRING, or else the arrays, maps and rows that its subscripts call for
     */
    public record Reference(String path, List<String> inner, LogicalType asText) implements Serializable {}

    public static ExpressionSyntax of(String text) {
        return ExpressionCache.get(
                ExpressionSyntax.class, List.of(text), new HashMap<>(), () -> new Reader(text).read());
    }

    private static final class Reader {
        private final FlinkPlanner planner = FlinkPlanner.of(ZoneOffset.UTC);
        private final String text;
        private final List<MatchResult> tokens;
        private final Map<String, Reference> references = new LinkedHashMap<>();

        Reader(String text) {
            this.text = text;
            this.tokens = TOKEN.matcher(text)
                    .results()
                    .filter(token -> !token.group().matches("(?s)(--|/\\*).*"))
                    .toList();
        }

        ExpressionSyntax read() {
            String error = planner.syntaxError(text).map(Expressions::reason).orElse(null);
            if (error != null) {
                return new ExpressionSyntax(text, List.of(), "is refused by Flink's parser: " + error + advice());
            }
            StringBuilder sql = new StringBuilder();
            int copied = 0;
            for (int first = 0; first < tokens.size(); first++) {
                if (!token(first).matches(NAME) || token(first - 1).equals(".")) {
                    continue;
                }
                int last = first;
                while (token(last + 1).equals(".") && token(last + 2).matches(NAME)) {
                    last += 2;
                }
                if (isField(first, last)) {
                    String path = IntStream.rangeClosed(first, last)
                            .mapToObj(this::name)
                            .collect(joining());
                    sql.append(text, copied, tokens.get(first).start()).append(Expressions.quoted(path));
                    copied = tokens.get(last).end();
                    add(path, last + 1);
                } else if (isUnsteady(first)) {
                    return new ExpressionSyntax(
                            text,
                            List.of(),
                            "has " + name(first)
                                    + ", which is not deterministic, so a record would give another row each time that it is read."
                                    + " Use only the record's fields and constants. If a field has that name, put it in backticks.");
                }
            }
            return new ExpressionSyntax(
                    sql.append(text, copied, text.length()).toString(), List.copyOf(references.values()), null);
        }

        /** A keyword that is not reserved, such as "key", may name a field too. */
        private boolean isField(int first, int last) {
            String withValue = text.substring(0, tokens.get(first).start()) + "(0 + 0)"
                    + text.substring(tokens.get(last).end());
            return !token(last + 1).equals("(")
                    && !isReserved(token(first))
                    && planner.syntaxError(withValue).isEmpty();
        }

        private boolean isUnsteady(int word) {
            return UNSTEADY.matcher(name(word)).matches()
                    || (name(word) + token(word + 1) + token(word + 2)).equalsIgnoreCase("UNIX_TIMESTAMP()");
        }

        private boolean isReserved(String word) {
            return planner.syntaxError("t." + word).isPresent();
        }

        /** Names the first word that would mend the expression if it stood in backticks. */
        private String advice() {
            if (text.contains("!=")) {
                return " Write <> for !=.";
            } else if (tokens.stream().anyMatch(token -> token.group().equals("'"))) {
                return " A quote is never closed. If the expression has a #, put all of it in double quotes, or YAML takes the rest for a comment.";
            }
            return tokens.stream()
                    .filter(token -> token.group().matches("\\p{L}\\w*"))
                    .filter(token -> planner.syntaxError(text.substring(0, token.start())
                                    + Expressions.quoted(token.group())
                                    + text.substring(token.end()))
                            .isEmpty())
                    .map(token -> " If " + token.group() + " is a field, write it as "
                            + Expressions.quoted(token.group()) + ", since that word is reserved.")
                    .findFirst()
                    .orElse(" Put text in single quotes, and a name that has spaces or signs in backticks.");
        }

        private void add(String path, int next) {
            List<String> inner = new ArrayList<>();
            LogicalType type = typeFrom(next, path, inner);
            references.merge(
                    path,
                    new Reference(path, inner, type),
                    (one, other) -> new Reference(
                            path,
                            Stream.concat(one.inner.stream(), other.inner.stream())
                                    .toList(),
                            union(one.asText, other.asText)));
        }

        /** The type that the subscripts and names from a token on call for. A subscript in quotes is a map's. */
        private LogicalType typeFrom(int next, String path, List<String> inner) {
            if (token(next).equals(".") && token(next + 1).matches(NAME)) {
                inner.add(path + "." + name(next + 1));
                return new RowType(List.of(
                        new RowType.RowField(name(next + 1), typeFrom(next + 2, path + "." + name(next + 1), inner))));
            } else if (!token(next).equals("[")) {
                return VarCharType.STRING_TYPE;
            }
            int end = next;
            for (int depth = 0; depth > 0 || end == next; end++) {
                depth += token(end).equals("[") ? 1 : token(end).equals("]") ? -1 : 0;
            }
            String key = token(next + 1);
            if (!key.startsWith("'")) {
                return new ArrayType(typeFrom(end, path, inner));
            }
            String entry = path + "." + key.substring(1, key.length() - 1);
            inner.add(entry);
            return new MapType(VarCharType.STRING_TYPE, typeFrom(end, entry, inner));
        }

        private static LogicalType union(LogicalType one, LogicalType other) {
            if (one instanceof ArrayType first && other instanceof ArrayType second) {
                return new ArrayType(union(first.getElementType(), second.getElementType()));
            } else if (one instanceof MapType first && other instanceof MapType second) {
                return new MapType(first.getKeyType(), union(first.getValueType(), second.getValueType()));
            } else if (one instanceof RowType first && other instanceof RowType second) {
                Map<String, LogicalType> fields = new LinkedHashMap<>();
                Stream.concat(first.getFields().stream(), second.getFields().stream())
                        .forEach(field -> fields.merge(field.getName(), field.getType(), Reader::union));
                return RowType.of(
                        fields.values().toArray(LogicalType[]::new),
                        fields.keySet().toArray(String[]::new));
            }
            return one instanceof VarCharType ? other : one;
        }

        private String token(int index) {
            return index < 0 || index >= tokens.size() ? "" : tokens.get(index).group();
        }

        private String name(int index) {
            String token = token(index);
            return token.startsWith("`")
                    ? token.substring(1, token.length() - 1).replace("``", "`")
                    : token;
        }
    }
}
