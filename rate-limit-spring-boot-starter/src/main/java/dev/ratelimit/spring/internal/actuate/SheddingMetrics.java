package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.shedding.Shedders;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The meters of each load shedder. They come and go with it when the configuration is refreshed. */
public record SheddingMetrics(Shedders shedders, LiveConfiguration configuration) implements MeterBinder {

    @Override
    public void bindTo(MeterRegistry registry) {
        Map<LoadShedder, List<Meter>> meters = new HashMap<>();
        configuration.afterRefresh(() -> update(registry, meters));
        update(registry, meters);
    }

    private synchronized void update(MeterRegistry registry, Map<LoadShedder, List<Meter>> meters) {
        Map<LoadShedder, String> names = new HashMap<>();
        shedders.entries()
                .current()
                .forEach(entry -> names.put(entry.shedder(), entry.settings().name()));
        meters.forEach((shedder, own) -> {
            if (!names.containsKey(shedder)) {
                own.forEach(registry::remove);
            }
        });
        meters.keySet().retainAll(names.keySet());
        names.forEach((shedder, name) -> meters.computeIfAbsent(shedder, absent -> register(registry, name, shedder)));
    }

    private static List<Meter> register(MeterRegistry registry, String name, LoadShedder shedder) {
        return List.of(
                Gauge.builder("ratelimit.shedding.limit", shedder, LoadShedder::limit)
                        .description("Requests that the load shedder lets run at once in an overload")
                        .tag("name", name)
                        .register(registry),
                Gauge.builder("ratelimit.shedding.running", shedder, LoadShedder::running)
                        .description("Requests that have a place")
                        .tag("name", name)
                        .register(registry),
                Gauge.builder("ratelimit.shedding.waiting", shedder, LoadShedder::waiting)
                        .description("Requests that wait for a place")
                        .tag("name", name)
                        .register(registry),
                FunctionCounter.builder("ratelimit.shedding.shed", shedder, each -> (double) each.shed())
                        .description("Requests that got no place")
                        .tag("name", name)
                        .register(registry));
    }
}
