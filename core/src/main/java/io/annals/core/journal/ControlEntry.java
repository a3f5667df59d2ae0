package io.annals.core.journal;

/** A load, a retraction, a truncate, or a table of the source. Each bears on other entries. */
public sealed interface ControlEntry extends JournalEntry
        permits Load, Truncate, SourceTable, ControlEntry.LoadRetraction, ControlEntry.KeyRetraction {
    /** Takes back the load whose number its origin has. */
    record LoadRetraction(Origin origin) implements ControlEntry {}

    /** Takes back those of a key's changes at one instant that had arrived before it. */
    record KeyRetraction(Origin origin, @Override byte[] row, long time) implements ControlEntry {}
}
