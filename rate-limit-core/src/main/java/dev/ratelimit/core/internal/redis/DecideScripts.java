package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.Algorithm;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The scripts that decide. Redis runs a script's whole text on every call, so each has only the parts that a batch needs. */
final class DecideScripts {

    private final String common = LuaScript.read("common");
    private final String adjusting = LuaScript.read("adjustments");
    private final String decide = LuaScript.read("decide");
    private final Map<Algorithm, String> byAlgorithm = Stream.of(Algorithm.values())
            .collect(Collectors.toMap(
                    algorithm -> algorithm,
                    algorithm -> LuaScript.read(algorithm.isBucket() ? "bucket" : algorithm.toString())));

    private final Map<Parts, LuaScript> scripts = new ConcurrentHashMap<>();

    LuaScript of(Set<Algorithm> algorithms, boolean adjustments) {
        return scripts.computeIfAbsent(
                new Parts(algorithms, adjustments),
                parts -> new LuaScript(common
                        + algorithms.stream().map(byAlgorithm::get).distinct().collect(Collectors.joining())
                        + (adjustments ? adjusting : "")
                        + decide));
    }

    private record Parts(Set<Algorithm> algorithms, boolean adjustments) {}
}
