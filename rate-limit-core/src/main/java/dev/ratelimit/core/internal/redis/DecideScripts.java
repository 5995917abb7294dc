package dev.ratelimit.core.internal.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The scripts that decide. Redis runs a script's whole text on every call, so each has only the algorithms that a batch
 * needs. Calls and shared variables are costly there too, so an algorithm's step is pasted into the loop of
 * {@code decide.lua}, and {@code admit.lua} into that step. Comments in square brackets mark the places.
 */
final class DecideScripts {

    /** In an algorithm's file, the functions are above this line and the step is below it. */
    private static final String STEP = "-- [step]";

    private final String common = LuaScript.read("common");
    private final String adjusting = LuaScript.read("adjustments");
    private final String admit = LuaScript.read("admit");
    private final String decide = LuaScript.read("decide");
    private final Map<Algorithm, String> files = Stream.of(Algorithm.values())
            .collect(Collectors.toMap(
                    algorithm -> algorithm,
                    algorithm -> LuaScript.read(algorithm.isBucket() ? "bucket" : algorithm.toString())));
    private final Map<Parts, LuaScript> scripts = new ConcurrentHashMap<>();

    LuaScript of(Set<Algorithm> algorithms, boolean adjustments) {
        return scripts.computeIfAbsent(new Parts(algorithms, adjustments), this::join);
    }

    /** The number by which the script knows an algorithm. Both buckets run the same Lua. */
    static byte codeOf(Algorithm algorithm) {
        return ScriptInput.ordinalOf(algorithm.isBucket() ? Algorithm.TOKEN_BUCKET : algorithm);
    }

    private LuaScript join(Parts parts) {
        StringBuilder functions = new StringBuilder(common).append(parts.adjustments() ? adjusting : "");
        StringBuilder steps = new StringBuilder();
        Map<Byte, String> byCode = new TreeMap<>();
        parts.algorithms().forEach(algorithm -> byCode.put(codeOf(algorithm), requireNonNull(files.get(algorithm))));
        byCode.forEach((code, file) -> {
            int split = file.indexOf(STEP);
            functions.append(file, 0, split);
            steps.append("if algorithm == " + code + " then\n")
                    .append(file.substring(split).replace("-- [admit]", admit))
                    .append("end\n");
        });
        return new LuaScript(functions + decide.replace("-- [algorithms]", steps));
    }

    private record Parts(Set<Algorithm> algorithms, boolean adjustments) {}
}
