package io.annals.core.journal;

/** What a command has done, a truncate, or a note on the source. Each bears on other entries, or on how they are shown. */
public sealed interface ControlEntry extends JournalEntry
        permits Load,
                Truncate,
                SourceTable,
                SnapshotBound,
                SnapshotSurvey,
                Tag,
                Retraction,
                Erasure,
                Expiry,
                LogEntry,
                ControlEntry.LoadRetraction,
                ControlEntry.KeyRetraction,
                ControlEntry.Undo,
                ControlEntry.TopicReplacement {
    /** Takes back the load whose number its origin has. */
    record LoadRetraction(Origin origin) implements ControlEntry {}

    /** Takes back those of a key's changes at one instant that had arrived before it. Only formats 1 and 2 wrote it. */
    record KeyRetraction(Origin origin, @Override byte[] row, long time) implements ControlEntry {}

    /** Takes back the retraction that was made in an epoch. */
    record Undo(Origin origin, long retraction) implements ControlEntry {}

    /** Notes that the topic which its origin names has another id from its epoch on, so that its offsets stand for other records. */
    record TopicReplacement(Origin origin) implements ControlEntry {}
}
