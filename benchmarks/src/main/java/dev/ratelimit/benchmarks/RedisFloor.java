package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.benchmarks.BatchingFloor.Addition;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The {@link BatchingFloor} on Redis: Lettuce, and a script with one INCRBY for each key. On a Cluster, the keys are spread over as
 * many slots as ours are, and the calls for one node leave in one write.
 */
final class RedisFloor {
    private static final String SCRIPT = """
            local totals = {}
            for i = 1, #KEYS do totals[i] = redis.call('INCRBY', KEYS[i], ARGV[i]) end
            return totals""";

    /** As many round trips to one server as ours may have. */
    private static final int MAX_IN_FLIGHT = 4;

    private final RedisScriptingAsyncCommands<String, String> redis;
    private final String sha;
    private final List<String> prefixes;

    private RedisFloor(RedisScriptingAsyncCommands<String, String> redis, String namespace, int groups) {
        this.redis = redis;
        sha = redis.scriptLoad(SCRIPT).toCompletableFuture().join();
        prefixes = IntStream.range(0, groups)
                .mapToObj(group -> namespace + "{" + group + "}")
                .toList();
    }

    static Contender single(String uri, String namespace) {
        RedisClient client = RedisClient.create(uri);
        BatchingFloor floor = new RedisFloor(client.connect().async(), namespace, 1).floor();
        return contender(floor::ask, client);
    }

    static Contender cluster(String uri, String namespace) {
        ClientResources resources =
                ClientResources.builder().nettyCustomizer(new OneWrite()).build();
        RedisClusterClient client = RedisClusterClient.create(resources, uri);
        StatefulRedisClusterConnection<String, String> connection = client.connect();
        RedisFloor redis = new RedisFloor(connection.async(), namespace, HashedKey.GROUPS);
        Map<String, BatchingFloor> ofNodes = new HashMap<>();
        List<BatchingFloor> ofGroups = redis.prefixes.stream()
                .map(prefix -> requireNonNull(connection.getPartitions().getMasterBySlot(SlotHash.getSlot(prefix))))
                .map(node -> ofNodes.computeIfAbsent(node.getNodeId(), first -> redis.floor()))
                .toList();
        return contender(key -> ofGroups.get(redis.groupOf(key)).ask(key), () -> {
            client.close();
            resources.shutdown().sync();
        });
    }

    private static Contender contender(Function<String, CompletableFuture<Boolean>> ask, AutoCloseable resources) {
        return new Contender(key -> ask.apply(key).join(), ask::apply, resources);
    }

    private BatchingFloor floor() {
        return new BatchingFloor(this::add, MAX_IN_FLIGHT, Runnable::run);
    }

    private int groupOf(String key) {
        return Math.floorMod(key.hashCode(), prefixes.size());
    }

    private CompletableFuture<?> add(List<Addition> batch) {
        return prefixes.size() == 1
                ? add(0, batch)
                : Futures.allOf(
                        batch.stream().collect(Collectors.groupingBy(each -> groupOf(each.key))).entrySet().stream()
                                .map(group -> add(group.getKey(), group.getValue()))
                                .toList());
    }

    private CompletableFuture<?> add(int group, List<Addition> additions) {
        String[] keys = new String[additions.size()];
        String[] counts = new String[keys.length];
        for (int i = 0; i < keys.length; i++) {
            keys[i] = prefixes.get(group) + additions.get(i).key;
            counts[i] = Integer.toString(additions.get(i).count);
        }
        return redis.<List<Long>>evalsha(sha, ScriptOutputType.MULTI, keys, counts)
                .thenAccept(
                        totals -> IntStream.range(0, keys.length).forEach(i -> additions.get(i).total = totals.get(i)))
                .toCompletableFuture();
    }

    private static final class OneWrite implements NettyCustomizer {
        @Override
        public void afterChannelInitialized(Channel channel) {
            channel.pipeline()
                    .addFirst(new FlushConsolidationHandler(
                            FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES, true));
        }
    }
}
