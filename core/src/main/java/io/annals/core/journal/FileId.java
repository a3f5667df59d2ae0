package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;

/**
 * One reading of a file.
 *
 * @param load the number of the load that read it
 * @param file its place among that load's files, from 0
 */
public record FileId(
        @JsonProperty("load") int load,
        @JsonProperty("file") int file) implements Serializable {}
