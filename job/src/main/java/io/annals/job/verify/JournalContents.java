package io.annals.job.verify;

import static java.util.stream.Collectors.toSet;

import io.annals.core.erasure.ColumnErasures;
import io.annals.core.journal.Capture;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Load;
import io.annals.store.journal.JournalScan;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which of the rules a journal gives any work. A query leaves the others out, since planning them takes seconds.
 *
 * @param extracts all that have been loaded, whether they count or not
 * @param retractions whether a load, or a key's instant in an earlier format, is retracted
 * @param places whether any retraction lists the places of changes
 * @param rereadings whether any file has been read twice
 * @param absences whether any snapshot ends the keys that it has not read
 * @param unsettled whether any extract is a read of a live database
 * @param logs whether any change is in a log whose order outranks time
 * @param creations whether any change may give a key to a second row
 * @param spacing whether any row may be from a snapshot of MySQL
 * @param untested whether any change keeps the verdict of the table's filter from before it
 * @param cutOff the versions that ended at or before it have expired
 */
record JournalContents(
        List<Load> extracts,
        boolean retractions,
        boolean places,
        boolean rereadings,
        boolean truncates,
        boolean absences,
        boolean unsettled,
        boolean truncatesOfSources,
        boolean severalSources,
        boolean logs,
        boolean reads,
        boolean creations,
        boolean spacing,
        boolean untested,
        List<ColumnErasures.Rule> erasures,
        long cutOff) {
    static JournalContents of(JournalScan journal, ControlEntries control) {
        boolean reads = journal.has(ChangeEntry.Kind.SNAPSHOT_READ);
        return new JournalContents(
                control.loads().stream().filter(Load::isExtract).toList(),
                !retractions(control).isEmpty(),
                !control.retractions().held().isEmpty(),
                control.loads().stream()
                        .flatMap(load -> load.details().readings().stream())
                        .anyMatch(reading -> reading.previous() != null),
                control.truncates().stream().anyMatch(truncate -> !truncate.isAbsence()),
                !control.snapshots().ending().isEmpty(),
                control.extracts().stream().anyMatch(load -> load.details().unsettledFrom() != null),
                control.hasTruncateOfSource(),
                control.hasSeveralSources(),
                journal.hasLoggedChange(),
                reads,
                journal.has(Capture.Role.CREATION),
                // A read of an earlier format shows its connector only once it has been decoded.
                reads || journal.has(Capture.Role.MYSQL_SNAPSHOT),
                journal.has(ChangeEntry.Mark.IF_PRESENT) || journal.has(ChangeEntry.Mark.UNLESS_FILTERED_OUT),
                ColumnErasures.of(control).rules(),
                control.cutOff());
    }

    /** The retractions of loads and of keys' instants that have not been undone. */
    static List<ControlEntry> retractions(ControlEntries control) {
        Set<Long> undone = control.entries().stream()
                .flatMap(entry ->
                        entry instanceof ControlEntry.Undo undo ? Stream.of(undo.retraction()) : Stream.empty())
                .collect(toSet());
        return control.entries().stream()
                .filter(entry ->
                        (entry instanceof ControlEntry.LoadRetraction || entry instanceof ControlEntry.KeyRetraction)
                                && !undone.contains(entry.origin().epoch()))
                .toList();
    }

    /** The salt of the extracts' hidden scopes, or null if there are none. */
    @Nullable
    String salt() {
        return extracts.stream()
                .map(load -> load.scope().salt())
                .filter(Objects::nonNull)
                .findAny()
                .orElse(null);
    }
}
