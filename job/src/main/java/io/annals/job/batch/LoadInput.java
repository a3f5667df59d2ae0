package io.annals.job.batch;

import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import java.io.Serializable;
import java.util.List;

/**
 * The files of one command's loads.
 *
 * @param loads the loads, not yet counted, in the order of their numbers
 */
public record LoadInput(InputOptions options, List<Load> loads, List<Part> parts, OnBadRecord onBadRecord)
        implements Serializable {

    /** One file, and the origin of its entries. */
    public record Part(SourceFile file, LoadKind kind, Origin origin) implements Serializable {}
}
