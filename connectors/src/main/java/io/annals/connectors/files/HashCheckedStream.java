package io.annals.connectors.files;

import java.io.IOException;
import java.io.InputStream;
import java.security.DigestInputStream;
import java.util.Arrays;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.io.input.ProxyInputStream;

/** Fails at its end if its bytes were not those that had been hashed before. */
final class HashCheckedStream extends ProxyInputStream {
    /** The file has changed between two readings. */
    static final class Changed extends IOException {}

    private final byte[] expected;
    private boolean checked;

    HashCheckedStream(InputStream in, byte[] sha256) {
        super(new DigestInputStream(in, DigestUtils.getSha256Digest()));
        this.expected = sha256;
    }

    @Override
    protected void afterRead(int count) throws Changed {
        if (count < 0 && !checked) {
            if (!Arrays.equals(((DigestInputStream) in).getMessageDigest().digest(), expected)) {
                throw new Changed();
            }
            checked = true;
        }
    }
}
