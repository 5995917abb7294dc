package dev.ratelimit.spring.internal.shedding;

import static org.awaitility.Awaitility.await;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Shedding;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Handlers that run until a test lets them go. */
@RestController
@RequestMapping("/public/{entry}")
class Work {

    private final Map<String, CompletableFuture<String>> gates = new ConcurrentHashMap<>();
    private final Map<String, Thread> threads = new ConcurrentHashMap<>();

    @GetMapping("/work/{id}")
    CompletableFuture<String> work(@PathVariable("id") String id) {
        CompletableFuture<String> gate = gate(id);
        threads.put(id, Thread.currentThread());
        return gate.copy();
    }

    @GetMapping("/blocking/{id}")
    String blocking(@PathVariable("id") String id) {
        return work(id).join();
    }

    @GetMapping({"/quick", "/limited", "/delayed"})
    String quick() {
        return "done";
    }

    @GetMapping("/annotated")
    @RateLimited(name = "annotated", limit = 0, period = "1m")
    String annotated() {
        return "done";
    }

    @GetMapping("/paced")
    @RateLimited("paced")
    Mono<String> paced() {
        return Mono.just("done");
    }

    /** The thread on which a request has started, or null if it has not. */
    Thread threadOf(String id) {
        return threads.get(id);
    }

    void awaitStart(String id) {
        await().until(() -> threads.containsKey(id));
    }

    CompletableFuture<String> gate(String id) {
        return gates.computeIfAbsent(id, absent -> new CompletableFuture<>());
    }

    void end(String id) {
        gate(id).complete("done");
    }

    /** Also those that start only now. */
    void endAll(App app) {
        await().pollDelay(Duration.ZERO).until(() -> {
            gates.keySet().forEach(this::end);
            return app.bean(Shedders.class).entries().current().stream()
                    .allMatch(entry -> entry.shedder().running() == 0);
        });
        Shedding.awaitIdle(app);
        gates.keySet().forEach(this::end);
        gates.clear();
        threads.clear();
    }
}
