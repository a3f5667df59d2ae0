package io.annals.ui.page;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.problem.UsageException;

/**
 * Which page of a long answer an address asks for.
 *
 * @param number from 1
 */
public record Pager(Address address, int number) {
    public static final int ROWS = 50;
    private static final String PAGE = "page";

    public static Pager of(Address address) {
        String given = requireNonNullElse(address.get(PAGE), "1");
        if (!given.matches("[1-9]\\d{0,8}")) {
            throw new UsageException("'page' in the address takes a number from 1 on.");
        }
        return new Pager(address, Integer.parseInt(given));
    }

    /** How many rows the pages before it have. */
    public long skipped() {
        return (number - 1L) * ROWS;
    }

    public Address page(int other) {
        return address.with(PAGE, other == 1 ? null : Integer.toString(other));
    }
}
