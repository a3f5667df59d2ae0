package io.annals.job.flow;

/** The names under which a table's state is stored. They are part of every savepoint. */
final class Uids {
    private Uids() {}

    static String source(String table) {
        return "annals/" + table + "/source";
    }

    static String journal(String table) {
        return "annals/" + table + "/journal";
    }

    static String timeline(String table) {
        return "annals/" + table + "/timeline";
    }

    static String history(String table) {
        return "annals/" + table + "/history";
    }

    static String commit(String table) {
        return "annals/" + table + "/commit";
    }
}
