package io.annals.connectors.files;

import java.io.IOException;
import java.io.InputStream;
import java.security.DigestInputStream;
import java.util.Arrays;
import org.apache.commons.codec.digest.DigestUtils;

/** Fails at its end if its bytes were not those that had been hashed before. */
final class HashCheckedStream extends DigestInputStream {
    /** The file has changed between two readings. */
    static final class Changed extends IOException {}

    private final byte[] expected;
    private boolean checked;

    HashCheckedStream(InputStream in, byte[] sha256) {
        super(in, DigestUtils.getSha256Digest());
        this.expected = sha256;
    }

    @Override
    public int read() throws IOException {
        return checkAtEnd(super.read());
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        return checkAtEnd(super.read(buffer, offset, length));
    }

    private int checkAtEnd(int read) throws Changed {
        if (read < 0 && !checked && !Arrays.equals(digest.digest(), expected)) {
            throw new Changed();
        }
        checked |= read < 0;
        return read;
    }
}
