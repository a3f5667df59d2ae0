package io.annals.core.journal;

/** A load, a retraction, a truncate, a tag, or a note on the source's tables or snapshots. Each bears on other entries. */
public sealed interface ControlEntry extends JournalEntry
        permits Load,
                Truncate,
                SourceTable,
                SnapshotBound,
                SnapshotSurvey,
                Tag,
                ControlEntry.LoadRetraction,
                ControlEntry.KeyRetraction {
    /** Takes back the load whose number its origin has. */
    record LoadRetraction(Origin origin) implements ControlEntry {}

    /** Takes back those of a key's changes at one instant that had arrived before it. */
    record KeyRetraction(Origin origin, @Override byte[] row, long time) implements ControlEntry {}
}
