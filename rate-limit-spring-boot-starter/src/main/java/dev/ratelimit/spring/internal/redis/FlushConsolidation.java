package dev.ratelimit.spring.internal.redis;

import io.lettuce.core.event.DefaultEventPublisherOptions;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;

/** Has the calls of one round trip leave in one write. On a Cluster, each slot needs a call, and a write costs more than its script. */
record FlushConsolidation(NettyCustomizer applications) implements NettyCustomizer {

    /** A copy of the application's resources that has this customizer. Shutting it down leaves the application's running. */
    static ClientResources addTo(ClientResources shared) {
        return shared.mutate()
                .nettyCustomizer(new FlushConsolidation(shared.nettyCustomizer()))
                // Lettuce does not shut down what it has been given.
                .eventLoopGroupProvider(shared.eventLoopGroupProvider())
                .eventExecutorGroup(shared.eventExecutorGroup())
                .timer(shared.timer())
                .commandLatencyRecorder(shared.commandLatencyRecorder())
                .commandLatencyPublisherOptions(DefaultEventPublisherOptions.disabled())
                .build();
    }

    @Override
    public void afterBootstrapInitialized(Bootstrap bootstrap) {
        applications.afterBootstrapInitialized(bootstrap);
    }

    @Override
    public void afterChannelInitialized(Channel channel) {
        channel.pipeline()
                .addFirst(new FlushConsolidationHandler(
                        FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES, true));
        applications.afterChannelInitialized(channel);
    }
}
