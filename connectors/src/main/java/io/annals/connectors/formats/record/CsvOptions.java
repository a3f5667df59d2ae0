package io.annals.connectors.formats.record;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** How CSV files are written. With no delimiter, the one that yields the columns is taken. Its JSON is part of loads' fingerprints. */
public record CsvOptions(
        @JsonProperty("delimiter") @Nullable Character delimiter,
        @JsonProperty("decimal") char decimal,
        @JsonProperty("encoding") String encoding,
        @JsonProperty("nullLiteral") @Nullable String nullLiteral)
        implements Serializable {
    public static final CsvOptions DEFAULTS = new CsvOptions(null, '.', "UTF-8", null);
}
