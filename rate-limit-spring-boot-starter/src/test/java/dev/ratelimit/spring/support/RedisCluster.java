package dev.ratelimit.spring.support;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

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

    /** Starts to move a key's slot to the next node, as a resharding does. None of its keys has moved yet. */
    public void startMoving(String key) {
        String slot = nodes.get(0).cli("CLUSTER", "KEYSLOT", key);
        RedisServer source = firstOwnerOf(slot);
        after(source).cli("CLUSTER", "SETSLOT", slot, "IMPORTING", source.cli("CLUSTER", "MYID"));
        source.cli("CLUSTER", "SETSLOT", slot, "MIGRATING", after(source).cli("CLUSTER", "MYID"));
    }

    public void finishMoving(String key) {
        String slot = nodes.get(0).cli("CLUSTER", "KEYSLOT", key);
        RedisServer source = firstOwnerOf(slot);
        RedisServer target = after(source);
        await().pollDelay(Duration.ZERO).pollInterval(ofMillis(1)).until(() -> {
            List<String> keys =
                    source.cli("CLUSTER", "GETKEYSINSLOT", slot, "10").lines().toList();
            List<String> migrate =
                    List.of("MIGRATE", "127.0.0.1", Integer.toString(target.port), "", "0", "5000", "KEYS");
            source.cli(Stream.concat(migrate.stream(), keys.stream()).toArray(String[]::new));
            return keys.isEmpty();
        });
        String id = target.cli("CLUSTER", "MYID");
        Stream.of(target, source, after(target)).forEach(node -> node.cli("CLUSTER", "SETSLOT", slot, "NODE", id));
    }

    /** The three primaries start with a third of the slots each. */
    private RedisServer firstOwnerOf(String slot) {
        int number = Integer.parseInt(slot);
        return nodes.get(number <= 5460 ? 0 : number <= 10922 ? 1 : 2);
    }

    private RedisServer after(RedisServer node) {
        return nodes.get((nodes.indexOf(node) + 1) % 3);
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
