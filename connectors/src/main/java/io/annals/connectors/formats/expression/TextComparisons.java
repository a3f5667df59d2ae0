package io.annals.connectors.formats.expression;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds where an expression compares text with another type, which Flink allows and gets wrong. It reads '0.99' > 0 as a comparison of
 * integers, which is false, and 'true' = TRUE as one with the text 'TRUE'. Any field with no type of its own is text, so users would not expect that.
 */
final class TextComparisons {
    private static final Pattern CAST = Pattern.compile("(?i)(`[^`]*`)|\\bCAST(?=\\s*\\()");
    private static final String ORDERS = "(LESS|GREATER)_THAN(_OR_EQUAL)?|GREATEST|LEAST";

    /** A node of Calcite's tree of the expression. Flink keeps Calcite in a class loader of its own, so its methods are called by name. */
    private record Node(Object rex) {
        String kind() {
            return call(rex, "getKind").toString();
        }

        String type() {
            return call(call(rex, "getType"), "getSqlTypeName").toString();
        }

        boolean isText() {
            return type().endsWith("CHAR");
        }

        String operator() {
            return kind().equals("OTHER_FUNCTION")
                    ? call(call(rex, "getOperator"), "getName").toString()
                    : kind();
        }

        List<Node> operands() {
            if (kind().equals("FIELD_ACCESS")) {
                return List.of(new Node(call(rex, "getReferenceExpr")));
            }
            return MethodUtils.getAccessibleMethod(rex.getClass(), "getOperands") == null
                    ? List.of()
                    : ((List<?>) call(rex, "getOperands"))
                            .stream().map(Node::new).toList();
        }
    }

    private TextComparisons() {}

    /** What is wrong, to follow the setting's name. */
    static Optional<String> problem(FlinkPlanner planner, String sql, RowType inputs) {
        // Any CAST that is left in the tree is then Flink's own.
        String withoutCasts = CAST.matcher(sql).replaceAll(found -> found.group(1) == null ? "TRY_CAST" : "$1");
        return problem(new Node(call(planner.resolve(withoutCasts, inputs), "getRexNode")));
    }

    private static Optional<String> problem(Node node) {
        List<Node> operands = node.operands();
        if (mixes(node, operands)) {
            return Optional.of(
                    "compares text with a value of another type, which Flink would do without the decimals, or letter by letter."
                            + " Write both as one type, as in CAST(price AS DECIMAL(38, 9)) > 0, CAST(active AS BOOLEAN) or code = '7'.");
        } else if (node.operator().matches(ORDERS)
                && operands.stream()
                        .allMatch(each -> each.isText() && each.kind().equals("INPUT_REF"))) {
            return Optional.of(
                    "orders fields of text, in which 9 comes after 10. CAST them to a number, or to STRING if that is meant.");
        }
        return operands.stream().flatMap(operand -> problem(operand).stream()).findFirst();
    }

    private static boolean mixes(Node node, List<Node> operands) {
        if (node.kind().equals("CAST")) {
            Node given = operands.get(0);
            boolean isTimeInQuotes =
                    given.kind().equals("LITERAL") && node.type().matches("DATE|TIME.*");
            return given.isText() != node.isText()
                    && !isTimeInQuotes
                    && !given.type().equals("NULL");
        }
        return node.operator().matches("(NOT_)?EQUALS|IS_(NOT_)?DISTINCT_FROM|" + ORDERS)
                && operands.stream().anyMatch(Node::isText)
                && operands.stream()
                        .anyMatch(other -> !other.isText() && !other.type().matches("NULL|DATE|TIME.*"));
    }

    private static Object call(Object target, String method) {
        try {
            return MethodUtils.invokeMethod(target, method);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("This release of Flink's planner has no method " + method, e);
        }
    }
}
