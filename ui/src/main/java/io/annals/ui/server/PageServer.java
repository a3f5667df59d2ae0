package io.annals.ui.server;

import io.annals.core.Pools;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UserException;
import io.annals.ui.page.Address;
import io.annals.ui.view.Site;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.commons.io.IOUtils;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.component.LifeCycle;

/** Serves a site on the loopback address, to those whom its {@link Gate} admits. */
public final class PageServer implements AutoCloseable {
    private static final String LOOPBACK = "127.0.0.1";

    /** Further queries wait their turn. Each may take an eighth of the heap for sorting. */
    private static final int QUERIES = 4;

    private static final int MAX_HEADER_BYTES = 64 << 10;

    /** A browser may stop reading a download while its user picks a folder. */
    private static final Duration IDLE = Duration.ofMinutes(5);

    private static final Map<String, String> HEADERS = Map.of(
            "Content-Security-Policy",
            "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options",
            "nosniff",
            "Referrer-Policy",
            "no-referrer",
            "Cross-Origin-Resource-Policy",
            "same-origin",
            "Cross-Origin-Opener-Policy",
            "same-origin",
            // An erased value must not live on in a browser's cache.
            "Cache-Control",
            "no-store");

    private static final Map<String, String> ASSETS =
            Map.of("/page.css", "text/css; charset=utf-8", "/icon.svg", "image/svg+xml");

    private final Server server = new Server();
    private final ServerConnector connector;
    private final Gate gate = new Gate();
    private final ThreadPoolExecutor queries = Pools.of(QUERIES, "annals-ui-query");
    private final Site site;

    /** Starts to listen on a port, or on any free one for 0. */
    public PageServer(int port, Site site) {
        this.site = site;
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        http.setRequestHeaderSize(MAX_HEADER_BYTES);
        connector = new ServerConnector(server, 1, 1, new HttpConnectionFactory(http));
        connector.setHost(LOOPBACK);
        connector.setPort(port);
        connector.setIdleTimeout(IDLE.toMillis());
        server.addConnector(connector);
        server.setHandler(new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) throws IOException {
                serve(request, response, callback);
                return true;
            }
        });
        server.setErrorHandler((request, response, callback) -> {
            Gate.refuse(
                    secured(response),
                    response.getStatus(),
                    "That request cannot be read: " + HttpStatus.getMessage(response.getStatus()) + ".",
                    callback);
            return true;
        });
        try {
            connector.open();
        } catch (IOException e) {
            throw new UserException("Cannot listen on port " + port + ": " + AnnalsException.reason(e)
                    + ". Give another --port, or leave it out to take a free one.");
        }
        LifeCycle.start(server);
    }

    /** The address of the first view, with the token. */
    public String address() {
        return "http://" + LOOPBACK + ":" + connector.getLocalPort() + "/?" + gate.parameter();
    }

    @Override
    public void close() {
        queries.shutdownNow();
        LifeCycle.stop(server);
        Pools.awaitEnd(queries);
    }

    private void serve(Request request, Response response, Callback callback) throws IOException {
        Address address = gate.admit(request, secured(response), callback);
        if (address == null) {
            return;
        }
        String assetType = ASSETS.get(address.path());
        if (assetType != null) {
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, assetType);
            response.write(
                    true, ByteBuffer.wrap(IOUtils.resourceToByteArray("/io/annals/ui" + address.path())), callback);
        } else {
            new Exchange(request, response, site, address).run(queries, callback);
        }
    }

    private static Response secured(Response response) {
        HEADERS.forEach(response.getHeaders()::put);
        return response;
    }
}
