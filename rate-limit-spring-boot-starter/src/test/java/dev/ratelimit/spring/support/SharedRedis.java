package dev.ratelimit.spring.support;

import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;

/** One Redis for all tests that do it no harm: in Docker where that answers, else a process. */
public final class SharedRedis {

    private static final String[] PROPERTIES = start();

    private SharedRedis() {}

    public static String[] properties() {
        return PROPERTIES.clone();
    }

    private static String[] start() {
        if (DockerClientFactory.instance().isDockerAvailable()) {
            GenericContainer<?> redis = new GenericContainer<>("redis:7-alpine").withExposedPorts(6379);
            redis.start();
            return new String[] {
                "spring.data.redis.host=" + redis.getHost(), "spring.data.redis.port=" + redis.getFirstMappedPort()
            };
        }
        RedisServer server = new RedisServer();
        Runtime.getRuntime().addShutdownHook(new Thread(server::close));
        return server.properties();
    }
}
