package io.annals.store.data;

/** A row of a data file, and its position there. */
public record FileRow(byte[] cells, int position) {}
