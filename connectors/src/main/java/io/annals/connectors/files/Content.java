package io.annals.connectors.files;

import java.io.Serializable;

/** What the records of a load are. */
public sealed interface Content extends Serializable {
    /** Changes, each with its own time. */
    record Changes() implements Content {}

    /** All the keys that existed at a time. */
    record Extract(long time) implements Content {}

    /** Another tool's history, with its validity in two fields. */
    record Versions(String from, String to) implements Content {}
}
