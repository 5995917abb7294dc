package dev.ratelimit.spring.internal.redis;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.distributed.DistributedSettings;
import dev.ratelimit.core.internal.distributed.DistributedStore;
import dev.ratelimit.core.internal.redis.RedisBackend;
import dev.ratelimit.core.internal.redis.ScriptClient;
import dev.ratelimit.spring.support.App;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.script.RedisScript;

/**
 * Runs the scripts that ship on a manual clock, by putting a few lines ahead of them that answer TIME. Keys get an hour
 * of real time to live on top, since the manual clock may stand still for longer than they should last. The same
 * lines are as strict as other servers are: a key must be declared, and a number that is formatted must be whole.
 */
public final class ClockedScriptClient implements ScriptClient {

    private static final String SEAM = """
            local real, declared = redis, {}
            for _, key in ipairs(KEYS) do declared[key] = true end
            local format = string.format
            local string = setmetatable({ format = function(pattern, number)
              assert(number % 1 == 0, 'a fraction is formatted')
              return format(pattern, number)
            end }, { __index = string })
            local redis = { call = function(command, ...)
              local arguments = { ... }
              assert(command == 'TIME' or command == 'SCAN' or command == 'INFO' or declared[arguments[1]], 'undeclared key')
              if command == 'TIME' then
                return { ARGV[#ARGV - 1], ARGV[#ARGV] }
              elseif command == 'SET' or command == 'PEXPIRE' then
                assert(tonumber(arguments[#arguments]) > 0)
                arguments[#arguments] = string.format('%d', arguments[#arguments] + 3600000)
              end
              return real.call(command, unpack(arguments))
            end }
            """;

    private final ScriptClient client;
    private final TimeSource time;
    private final Map<String, String> clockedShas = new ConcurrentHashMap<>();

    ClockedScriptClient(ScriptClient client, TimeSource time) {
        this.client = client;
        this.time = time;
    }

    public static RateLimiters limiters(App app, TimeSource time, String prefix) {
        ScriptClient client =
                new ClockedScriptClient(ScriptClients.of(app.bean(RedisConnectionFactory.class), ofSeconds(30)), time);
        DistributedSettings sharing = new DistributedSettings(ofSeconds(30), OnFailure.REFUSE, 0, ofMillis(100), 1);
        DistributedStore store =
                new DistributedStore(new RedisBackend(client, prefix, nanos -> {}), sharing, time, 1 << 26);
        store.start();
        return RateLimiters.builder().store((clock, size) -> store).build();
    }

    @Override
    public CompletableFuture<byte[]> evalSha(String sha, byte[][] keys, byte[]... arguments) {
        return client.evalSha(clockedShas.getOrDefault(sha, "0".repeat(40)), keys, withTime(arguments));
    }

    @Override
    public CompletableFuture<byte[]> eval(byte[] script, byte[][] keys, byte[]... arguments) {
        String source = new String(script, StandardCharsets.UTF_8);
        clockedShas.put(
                RedisScript.of(source).getSha1(), RedisScript.of(SEAM + source).getSha1());
        return client.eval((SEAM + source).getBytes(StandardCharsets.UTF_8), keys, withTime(arguments));
    }

    private byte[][] withTime(byte[][] arguments) {
        long now = time.epochMicros();
        Stream<byte[]> clock = Stream.of(now / 1_000_000, now % 1_000_000)
                .map(part -> part.toString().getBytes(StandardCharsets.UTF_8));
        return Stream.concat(Stream.of(arguments), clock).toArray(byte[][]::new);
    }

    @Override
    public boolean isCluster() {
        return client.isCluster();
    }

    @Override
    public CompletableFuture<?> connect() {
        return client.connect();
    }

    @Override
    public void disconnect() {
        client.disconnect();
    }
}
