package io.annals.job.stream;

/** The names under which a table's state is stored. They are part of every savepoint. */
public record Uids(String prefix) {
    public static Uids of(String table) {
        return new Uids("annals/" + table + "/");
    }

    /** A sink's state has other parts than that of {@code run}, so neither may be taken for the other. */
    public static Uids ofSink(String table) {
        return new Uids("annals/" + table + "/sink/");
    }

    public String source() {
        return prefix + "source";
    }

    String journal() {
        return prefix + "journal";
    }

    String timeline() {
        return prefix + "timeline";
    }

    String history() {
        return prefix + "history";
    }

    String commit() {
        return prefix + "commit";
    }
}
