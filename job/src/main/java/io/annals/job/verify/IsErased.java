package io.annals.job.verify;

import io.annals.core.erasure.ColumnErasures;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.functions.ScalarFunction;

/** The SQL function that tells whether some cells, in the form of {@link VerifyRows}, have the values of an erasure of columns. */
public final class IsErased extends ScalarFunction {
    private final ArrayList<ColumnErasures.Rule> rules;

    IsErased(List<ColumnErasures.Rule> rules) {
        this.rules = new ArrayList<>(rules);
    }

    /** The rule is given by its place in the list. */
    public Boolean eval(Integer rule, String cells) {
        return rules.get(rule).matches(VerifyRows.row(cells, rules.get(rule).tested()));
    }
}
