package io.annals.store.catalog;

/** One of the two Iceberg tables that make up a store. */
public enum TableRole {
    HISTORY,
    JOURNAL
}
