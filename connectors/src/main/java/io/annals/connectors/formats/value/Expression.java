package io.annals.connectors.formats.value;

import java.io.Serializable;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * A Flink SQL expression over a record's fields.
 *
 * @param text as the pipeline file has it
 * @param place where it stands there, for messages
 * @param sql the same with each field's dotted path as one quoted name, which is that of its input
 * @param inputs the fields, each with the type that it has where a record has no schema
 */
public record Expression(String text, String place, String sql, List<Column> inputs) implements Serializable {
    /** What stands for it where it is stored, since its text may hold a secret. Spaces and backticks do not count. */
    public String digest() {
        return DigestUtils.sha256Hex(sql.replaceAll("('[^']*')|[\\s`]", "$1")).substring(0, 16);
    }

    public boolean reads(String field) {
        return inputs.stream().anyMatch(input -> input.reads(field));
    }
}
