package dev.ratelimit.spring.internal.grpc;

import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import dev.ratelimit.spring.internal.support.Lists;
import io.grpc.MethodDescriptor;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The load shedders of one version of the configuration, by the methods that they guard. */
final class GrpcShedding {

    /** A call keeps its places while it waits for the next, so it first waits at the entry that names the fewest methods. */
    private static final Comparator<Guard> NARROWEST_FIRST = Comparator.comparingInt(guard -> -guard.patterns().stream()
            .mapToInt(pattern -> pattern.text().replace("*", "").length())
            .min()
            .orElse(0));

    private final List<Guard> guards;

    /** It is bounded, because only the server's own methods are intercepted. */
    private final Map<String, List<SheddingEntry>> byMethod = new ConcurrentHashMap<>();

    GrpcShedding(List<SheddingEntry> entries) {
        guards = entries.stream()
                .map(entry -> new Guard(
                        entry,
                        MethodPattern.allOf(
                                entry.settings().location(),
                                entry.settings().properties().grpc())))
                .sorted(NARROWEST_FIRST)
                .toList();
    }

    List<SheddingEntry> of(MethodDescriptor<?, ?> method) {
        if (guards.isEmpty()) {
            return List.of();
        }
        List<SheddingEntry> known = byMethod.get(method.getFullMethodName());
        return known != null ? known : byMethod.computeIfAbsent(method.getFullMethodName(), this::select);
    }

    private List<SheddingEntry> select(String method) {
        return guards.stream()
                .filter(guard -> !method.startsWith(MethodPattern.HEALTH)
                        && Lists.any(guard.patterns(), pattern -> pattern.matches(method)))
                .map(Guard::entry)
                .toList();
    }

    private record Guard(SheddingEntry entry, List<MethodPattern> patterns) {}
}
