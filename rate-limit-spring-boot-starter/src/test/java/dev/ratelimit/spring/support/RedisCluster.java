package dev.ratelimit.spring.support;

import static java.time.Duration.ofSeconds;
import static org.awaitility.Awaitility.await;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A Redis Cluster of three primaries. */
public final class RedisCluster implements AutoCloseable {

    public final List<RedisServer> nodes = new ArrayList<>();

    public RedisCluster(int replicasEach) {
        List<String> create = new ArrayList<>(List.of("--cluster", "create"));
        for (int i = 0; i < 3 * (1 + replicasEach); i++) {
            RedisServer node = new RedisServer(
                    "cluster-enabled yes",
                    "cluster-port " + RedisServer.freePort(),
                    "cluster-node-timeout 2000",
                    "cluster-require-full-coverage no");
            nodes.add(node);
            create.add("127.0.0.1:" + node.port);
        }
        create.addAll(List.of("--cluster-replicas", Integer.toString(replicasEach), "--cluster-yes"));
        nodes.get(0).cli(create.toArray(String[]::new));
        await().atMost(ofSeconds(30))
                .until(() -> nodes.stream()
                        .allMatch(node -> node.cli("CLUSTER", "INFO").contains("cluster_state:ok")
                                && !node.cli("INFO", "replication").contains("master_link_status:down")));
    }

    public String[] properties() {
        return new String[] {
            "spring.data.redis.cluster.nodes="
                    + nodes.stream().map(node -> "127.0.0.1:" + node.port).collect(Collectors.joining(","))
        };
    }

    @Override
    public void close() {
        nodes.forEach(RedisServer::close);
    }
}
