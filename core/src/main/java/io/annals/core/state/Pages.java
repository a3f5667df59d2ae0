package io.annals.core.state;

/** Where one key's past is kept, in pieces of bounded size. */
public interface Pages {
    byte[] read(long page);

    void write(long page, byte[] bytes);

    void remove(long page);
}
