package io.annals.testing.interop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Stands before an S3 store, and passes its traffic on unchanged. Like S3 Tables it lets nothing be listed or deleted,
 * and it refuses keys past their time: the key vended-N is good until N periods after the gate's start, and one more.
 */
final class StoreGate implements AutoCloseable {
    static final int KEYS = 300;

    /** The periods that a key lasts. A file must be written within half of them, on a busy machine too. */
    static final int LIFE = 6;

    private static final long PERIOD_MILLIS = 2000;
    private static final Pattern KEY = Pattern.compile("Credential=([\\w-]*?)(\\d*)/");
    private static final Pattern FORBIDDEN = Pattern.compile("^(DELETE /|GET /\\S*list-type=|POST /\\S*\\?delete)");

    final Set<Integer> used = ConcurrentHashMap.newKeySet();
    final AtomicInteger expired = new AtomicInteger();
    final AtomicInteger forbidden = new AtomicInteger();

    private final long start = System.currentTimeMillis();
    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();

    StoreGate(int storePort) throws IOException {
        Future<?> unused = threads.submit(() -> {
            while (true) {
                Socket client = server.accept();
                Socket store = new Socket(InetAddress.getLoopbackAddress(), storePort);
                threads.execute(() -> pass(client, store, true));
                threads.execute(() -> pass(store, client, false));
            }
        });
    }

    /** What a catalog would vend now. */
    Map<String, String> credentials() {
        int key = (int) ((System.currentTimeMillis() - start) / PERIOD_MILLIS) + LIFE;
        return Map.of(
                "s3.endpoint",
                "http://127.0.0.1:" + server.getLocalPort(),
                "s3.access-key-id",
                "vended-" + key,
                "s3.secret-access-key",
                "vended-secret",
                "s3.session-token-expires-at-ms",
                "" + expiry(key));
    }

    private long expiry(int key) {
        return start + (key + 1) * PERIOD_MILLIS;
    }

    private void pass(Socket from, Socket to, boolean requests) {
        try (from;
                to) {
            byte[] bytes = new byte[1 << 16];
            for (int length = from.getInputStream().read(bytes);
                    length > 0;
                    length = from.getInputStream().read(bytes)) {
                if (requests && refuses(new String(bytes, 0, length, ISO_8859_1))) {
                    from.getOutputStream()
                            .write("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                                    .getBytes(UTF_8));
                    return;
                }
                to.getOutputStream().write(bytes, 0, length);
            }
        } catch (IOException e) {
            // The other direction has closed both.
        }
    }

    private boolean refuses(String request) {
        Matcher key = KEY.matcher(request);
        if (!key.find()) {
            return false;
        } else if (!key.group(1).equals("vended-")
                || System.currentTimeMillis() > expiry(Integer.parseInt(key.group(2)))) {
            return expired.incrementAndGet() > 0;
        }
        used.add(Integer.parseInt(key.group(2)));
        return FORBIDDEN.matcher(request).find() && forbidden.incrementAndGet() > 0;
    }

    @Override
    public void close() throws IOException {
        server.close();
        threads.shutdownNow();
    }
}
