package io.annals.connectors.formats.expression;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.value.FlinkValues;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.SpecializedFunction.ExpressionEvaluator;
import org.apache.flink.table.functions.SpecializedFunction.SpecializedContext;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.jspecify.annotations.Nullable;

/** Flink's planner, as a parser and a compiler of single expressions. It takes seconds to start, so {@link ExpressionCache} keeps its answers. */
final class FlinkPlanner {
    /** A planner keeps part of its state in the thread that has made it, and fails in any other. */
    private static final ThreadLocal<Map<ZoneId, FlinkPlanner>> BY_ZONE = ThreadLocal.withInitial(HashMap::new);

    /** Flink hands its compiler of expressions only to a function, while it plans a call of that function. */
    public static final class CompilerReceiver extends ScalarFunction implements SpecializedFunction {
        private transient @Nullable SpecializedContext compiler;

        @Override
        public UserDefinedFunction specialize(SpecializedContext context) {
            compiler = context;
            return this;
        }

        public @Nullable Boolean eval() {
            return null;
        }
    }

    private final TableEnvironmentInternal environment;
    private @Nullable SpecializedContext compiler;

    private FlinkPlanner(ZoneId zone) {
        environment = (TableEnvironmentInternal) TableEnvironment.create(EnvironmentSettings.newInstance()
                .inBatchMode()
                .withClassLoader(FlinkPlanner.class.getClassLoader())
                .build());
        environment.getConfig().setLocalTimeZone(Expressions.forFlink(zone));
    }

    static FlinkPlanner of(ZoneId zone) {
        return BY_ZONE.get().computeIfAbsent(zone, FlinkPlanner::new);
    }

    /** What is wrong with the syntax of an expression, whatever its names mean. */
    Optional<SqlParserException> syntaxError(String sql) {
        try {
            environment.getParser().parseSqlExpression(sql, RowType.of(), null);
            return Optional.empty();
        } catch (RuntimeException | AssertionError e) {
            return Optional.ofNullable(ExceptionUtils.throwableOfType(e, SqlParserException.class));
        }
    }

    ResolvedExpression resolve(String sql, RowType inputs) {
        return environment.getParser().parseSqlExpression(sql, inputs, null);
    }

    DataType resultType(String sql, RowType inputs) {
        return FlinkValues.plain(resolve(sql, inputs).getOutputDataType()).nullable();
    }

    /** The code takes each input as Flink's operators hold it. */
    ExpressionEvaluator compile(String sql, RowType inputs, DataType result) {
        if (compiler == null) {
            CompilerReceiver receiver = new CompilerReceiver();
            environment.createTemporarySystemFunction("receive_compiler", receiver);
            environment.explainSql("SELECT receive_compiler()");
            environment.dropTemporarySystemFunction("receive_compiler");
            compiler = requireNonNull(receiver.compiler);
        }
        DataTypes.Field[] fields = inputs.getFields().stream()
                .map(field -> DataTypes.FIELD(field.getName(), DataTypeUtils.toInternalDataType(field.getType())))
                .toArray(DataTypes.Field[]::new);
        return compiler.createEvaluator(sql, result, fields);
    }
}
