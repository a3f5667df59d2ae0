package io.annals.job.embedded;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.runtime.dispatcher.DispatcherRestEndpoint;
import org.apache.flink.runtime.dispatcher.SessionDispatcherFactory;
import org.apache.flink.runtime.dispatcher.runner.DefaultDispatcherRunnerFactory;
import org.apache.flink.runtime.entrypoint.component.DefaultDispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.resourcemanager.StandaloneResourceManagerFactory;
import org.apache.flink.runtime.rest.RestEndpointFactory;
import org.apache.flink.runtime.rest.handler.RestHandlerConfiguration;
import org.apache.flink.runtime.rest.handler.RestHandlerSpecification;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelInboundHandler;
import org.jspecify.annotations.Nullable;

/**
 * A cluster without Flink's REST API, which has no authentication and would let any local user stop or submit jobs.
 * Flink cannot start without the endpoint, so it gets no handlers, and is closed as soon as the cluster is up.
 */
@SuppressWarnings("try") // Flink's classes let close() throw anything.
final class RestlessMiniCluster extends MiniCluster {
    private @Nullable DispatcherRestEndpoint endpoint;

    RestlessMiniCluster(MiniClusterConfiguration configuration) {
        super(configuration);
    }

    @Override
    public void start() throws Exception {
        super.start();
        CompletableFuture<Void> unused = requireNonNull(endpoint).closeAsync();
    }

    @Override
    protected DispatcherResourceManagerComponentFactory createDispatcherResourceManagerComponentFactory() {
        RestEndpointFactory<DispatcherGateway> empty =
                (configuration, dispatcher, resources, blobs, executor, metrics, election, fatal) -> {
                    RestHandlerConfiguration handlers = RestHandlerConfiguration.fromConfiguration(configuration);
                    endpoint =
                            new DispatcherRestEndpoint(
                                    dispatcher,
                                    configuration,
                                    handlers,
                                    resources,
                                    blobs,
                                    executor,
                                    metrics,
                                    election,
                                    RestEndpointFactory.createExecutionGraphCache(handlers),
                                    fatal) {
                                @Override
                                protected List<Tuple2<RestHandlerSpecification, ChannelInboundHandler>>
                                        initializeHandlers(CompletableFuture<String> address) {
                                    return new ArrayList<>();
                                }
                            };
                    return endpoint;
                };
        return new DefaultDispatcherResourceManagerComponentFactory(
                DefaultDispatcherRunnerFactory.createSessionRunner(SessionDispatcherFactory.INSTANCE),
                StandaloneResourceManagerFactory.getInstance(),
                empty);
    }
}
