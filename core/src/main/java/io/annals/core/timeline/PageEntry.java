package io.annals.core.timeline;

/** An element of a page: a moment in a leaf, or a pointer to a page below. */
sealed interface PageEntry permits Moment, PageEntry.Child {
    /** A mark that every moment has. */
    int ANY = 1;
    /** Marks a moment that does not continue the version before it. */
    int BOUNDARY = 2;
    /** Marks a moment that holds a snapshot read, good or bad. */
    int READ = 4;

    /** Marks a moment that holds a {@linkplain Change.Logged logged} change. {@link PageFormat#BRANCH} is 8. */
    int LOGGED = 16;

    /** The earliest time here or below. */
    long time();

    /** The marks of all moments here or below, so that a search can skip pages. */
    int marks();

    record Child(long time, int marks, long page) implements PageEntry {}
}
