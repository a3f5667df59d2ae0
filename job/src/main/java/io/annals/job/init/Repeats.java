package io.annals.job.init;

/** How many rows have no key, or that of another, different row of their file, and how many files have such rows. */
record Repeats(long rows, long ofRows, int files, int ofFiles) {
    boolean isNone() {
        return rows == 0;
    }

    /** Whether they are as few as slips in a series would be, and do not show that the key lacks a part. */
    boolean areSlips() {
        return isNone() || (areRare() && 5 * files <= ofFiles);
    }

    boolean areRare() {
        return 50 * rows <= ofRows;
    }
}
