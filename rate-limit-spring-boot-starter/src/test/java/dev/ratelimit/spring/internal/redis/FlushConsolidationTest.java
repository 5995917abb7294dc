package dev.ratelimit.spring.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.mockito.Mockito;

class FlushConsolidationTest {

    private final NettyCustomizer applications = Mockito.mock(NettyCustomizer.class);
    private final ClientResources shared =
            ClientResources.builder().nettyCustomizer(applications).build();
    private final ClientResources own = FlushConsolidation.addTo(shared);

    @AfterEach
    void close() {
        own.shutdown().syncUninterruptibly();
        shared.shutdown().syncUninterruptibly();
    }

    @Test
    void theApplicationsCustomizerStillRuns() {
        Bootstrap bootstrap = new Bootstrap();
        EmbeddedChannel channel = new EmbeddedChannel();

        own.nettyCustomizer().afterBootstrapInitialized(bootstrap);
        own.nettyCustomizer().afterChannelInitialized(channel);

        assertThat(channel.pipeline().first()).isInstanceOf(FlushConsolidationHandler.class);
        Mockito.verify(applications).afterBootstrapInitialized(bootstrap);
        Mockito.verify(applications).afterChannelInitialized(channel);
    }

    @Test
    void theApplicationsThreadsAreSharedAndOutliveTheLimiter() {
        own.shutdown().syncUninterruptibly();

        assertThat(own.eventLoopGroupProvider()).isSameAs(shared.eventLoopGroupProvider());
        assertThat(shared.eventExecutorGroup().isShuttingDown()).isFalse();
        assertThat(shared.timer().newTimeout(timeout -> {}, 1, TimeUnit.HOURS).cancel())
                .isTrue();
    }
}
