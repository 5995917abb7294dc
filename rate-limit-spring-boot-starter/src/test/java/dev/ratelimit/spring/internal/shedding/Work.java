package dev.ratelimit.spring.internal.shedding;

import static org.awaitility.Awaitility.await;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Handlers that run until a test lets them go, so that a small ceiling makes the shedder's choices certain. */
@RestController
final class Work {

    private final Map<String, CompletableFuture<String>> gates = new ConcurrentHashMap<>();
    private final Map<String, String> threads = new ConcurrentHashMap<>();

    @GetMapping({"/work/{id}", "/public/work/{id}", "/other/{id}"})
    CompletableFuture<String> work(@PathVariable("id") String id) {
        threads.put(id, Thread.currentThread().getName());
        return gate(id).copy();
    }

    @GetMapping({"/quick", "/public/quick", "/limited", "/public/limited"})
    String quick() {
        return "done";
    }

    CompletableFuture<String> gate(String id) {
        return gates.computeIfAbsent(id, absent -> new CompletableFuture<>());
    }

    /** The name of the thread on which a request has started, or null if it has not. */
    String threadOf(String id) {
        return threads.get(id);
    }

    void awaitStart(String id) {
        await().until(() -> threads.containsKey(id));
    }

    void endAll() {
        gates.values().forEach(gate -> gate.complete("done"));
    }
}
