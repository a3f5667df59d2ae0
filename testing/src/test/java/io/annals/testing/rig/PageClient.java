package io.annals.testing.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;

/** Asks the page of 'annals ui' over HTTP, as a browser would that has opened the printed address. */
public final class PageClient {
    private static final Pattern ADDRESS = Pattern.compile("http://127\\.0\\.0\\.1:\\d+/\\?token=\\w+(?=\\R)");

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final URI printed;

    /** Waits until some output has the address. */
    public PageClient(Callable<String> output) throws Exception {
        Rig.await("the page's address", () -> ADDRESS.matcher(output.call()).find());
        printed = URI.create(ADDRESS.matcher(output.call())
                .results()
                .findFirst()
                .orElseThrow()
                .group());
    }

    /** The address with the token. */
    public URI printed() {
        return printed;
    }

    public HttpResponse<String> get(String address) throws IOException, InterruptedException {
        return http.send(request(address), HttpResponse.BodyHandlers.ofString());
    }

    public BufferedReader download(String address) throws IOException, InterruptedException {
        return new BufferedReader(new InputStreamReader(
                http.send(request(address), HttpResponse.BodyHandlers.ofInputStream())
                        .body(),
                UTF_8));
    }

    /** Sends a request, and leaves it to the caller to read the answer or to hang up. */
    public Socket send(String address) throws IOException {
        return sendLines("GET " + withToken(address), "Host: " + printed.getAuthority());
    }

    /** The same for a request of just these lines. */
    public Socket sendLines(String methodAndAddress, String... headers) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), printed.getPort());
        socket.setSoTimeout((int) Rig.PATIENCE.toMillis());
        socket.getOutputStream()
                .write((methodAndAddress + " HTTP/1.1\r\n" + String.join("\r\n", headers) + "\r\n\r\n")
                        .getBytes(UTF_8));
        return socket;
    }

    public String withToken(String address) {
        return address + (address.contains("?") ? "&" : "?") + printed.getQuery();
    }

    private HttpRequest request(String address) {
        return HttpRequest.newBuilder(printed.resolve(withToken(address))).build();
    }
}
