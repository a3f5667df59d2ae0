package io.annals.core.schema;

import java.util.Locale;

/**
 * The names that Iceberg gives fields in Parquet files and manifests, where it allows only what Avro does. Different
 * fields can get the same one: {@code 1} and {@code _1} both become {@code _1}, and {@code a b} becomes {@code a_x20b}.
 * Iceberg's own function for this is not in its API, which is all that this module has.
 */
public final class AvroNames {
    private AvroNames() {}

    public static String of(String name) {
        StringBuilder allowed = new StringBuilder(name.isEmpty() || Character.isDigit(name.charAt(0)) ? "_" : "");
        for (int i = 0; i < name.length(); i++) {
            char each = name.charAt(i);
            boolean stays = Character.isLetterOrDigit(each) || each == '_';
            allowed.append(
                    stays
                            ? String.valueOf(each)
                            : "_x" + Integer.toHexString(each).toUpperCase(Locale.ROOT));
        }
        return allowed.toString();
    }
}
