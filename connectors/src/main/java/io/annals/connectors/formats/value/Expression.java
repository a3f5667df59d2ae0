package io.annals.connectors.formats.value;

import java.io.Serializable;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * A Flink SQL expression over a record's fields.
 *
 * @param text as the pipeline file has it
 * @param place where it stands there, for messages
 * @param sql the same with each field's dotted path as one quoted name, which is that of its input
 * @param inputs the fields, each with the type that it has where a record has no schema
 * @param compiled what this process has compiled of it
 */
public record Expression(String text, String place, String sql, List<Column> inputs, Compiled compiled)
        implements Serializable {
    /**
     * The planner's answers, by the digests of their questions. They travel with the job, so that a TaskManager need not load the planner, which
     * would take about 100 MB of its metaspace for good. They have no part in an expression's equality.
     */
    public record Compiled(ConcurrentMap<String, byte[]> answers) implements Serializable {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Compiled;
        }

        @Override
        public int hashCode() {
            return 0;
        }

        @Override
        public String toString() {
            return "";
        }
    }

    public Expression(String text, String place, String sql, List<Column> inputs) {
        this(text, place, sql, inputs, new Compiled(new ConcurrentHashMap<>()));
    }

    /** What stands for it where it is stored, since its text may hold a secret. Spaces and backticks do not count. */
    public String digest() {
        return DigestUtils.sha256Hex(sql.replaceAll("('[^']*')|[\\s`]", "$1")).substring(0, 16);
    }

    public boolean reads(String field) {
        return inputs.stream().anyMatch(input -> input.reads(field));
    }
}
