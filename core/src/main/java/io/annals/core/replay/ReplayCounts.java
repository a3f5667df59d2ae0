package io.annals.core.replay;

import io.annals.core.journal.Load;
import io.annals.core.timeline.Edit;
import java.io.Serializable;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** What a replay found, in numbers. */
public final class ReplayCounts implements Serializable {
    private final Map<Edit.Operation, Long> operations = new EnumMap<>(Edit.Operation.class);
    private final Map<Integer, Long> listed = new HashMap<>();
    private final Map<Integer, Long> valid = new HashMap<>();
    private final Set<Warning> warnings = new HashSet<>();
    private long closed;
    private long effective;

    public long of(Edit.Operation operation) {
        return operations.getOrDefault(operation, 0L);
    }

    public long differences() {
        return operations.values().stream().mapToLong(Long::longValue).sum();
    }

    /** Versions that have an end now, and had none or did not exist. */
    public long closed() {
        return closed;
    }

    /** Fresh records at which a version now starts, ends or reads differently. */
    public long effective() {
        return effective;
    }

    /** The number of keys in a fresh extract. */
    public long listed(Load extract) {
        return listed.getOrDefault(extract.number(), 0L);
    }

    /** The number of keys that the stored history has as valid at a fresh extract's time. */
    public long valid(Load extract) {
        return valid.getOrDefault(extract.number(), 0L);
    }

    public Set<Warning> warnings() {
        return warnings;
    }

    void warn(Warning warning) {
        if (warnings.size() < Warning.MAX_COUNT) {
            warnings.add(warning);
        }
    }

    public void add(ReplayCounts other) {
        other.warnings.forEach(this::warn);
        other.operations.forEach((operation, count) -> operations.merge(operation, count, Long::sum));
        other.listed.forEach((load, count) -> listed.merge(load, count, Long::sum));
        other.valid.forEach((load, count) -> valid.merge(load, count, Long::sum));
        closed += other.closed;
        effective += other.effective;
    }

    void count(Edit edit) {
        operations.merge(edit.operation(), 1L, Long::sum);
        closed += edit.closes() ? 1 : 0;
    }

    void countEffective() {
        effective++;
    }

    void countListed(Load extract) {
        listed.merge(extract.number(), 1L, Long::sum);
    }

    void countValid(Load extract) {
        valid.merge(extract.number(), 1L, Long::sum);
    }

    /** What was done to the history, as a sentence. */
    public String describe() {
        return String.format(
                Locale.ROOT,
                "%,d versions added, %,d given another end, %,d restated, %,d removed.",
                of(Edit.Operation.INSERT),
                of(Edit.Operation.RETIRE) + of(Edit.Operation.CHANGE_PERIOD),
                of(Edit.Operation.RESTATE),
                of(Edit.Operation.DELETE));
    }
}
