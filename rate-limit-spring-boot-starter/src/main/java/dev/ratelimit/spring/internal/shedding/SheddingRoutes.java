package dev.ratelimit.spring.internal.shedding;

import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import dev.ratelimit.spring.internal.properties.SheddingProperties;
import dev.ratelimit.spring.internal.route.FilterRoutes;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.PathSelector;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.SheddingSettings;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.Comparator;
import java.util.List;

/** Finds the entries whose paths match a web request. */
public final class SheddingRoutes {

    /** A request keeps its places while it waits for the next, so it first waits at the entry with the narrowest paths. */
    private static final Comparator<Guard> NARROWEST_FIRST =
            Comparator.comparingInt(guard -> -guard.selector().paths().stream()
                    .mapToInt(path -> path.start().length())
                    .min()
                    .orElse(0));

    private final Stage stage;
    private final PathRoutes policies;
    private final Refreshable<List<Guard>> guards;

    public SheddingRoutes(
            LiveConfiguration configuration, Shedders shedders, FilterRoutes filters, PathRoutes policies) {
        this.policies = policies;
        stage = filters.twoFilters ? Stage.AFTER_AUTHENTICATION : Stage.FIRST;
        configuration.check(settings -> settings.shedding.forEach(entry -> selectorOf(entry, filters)));
        guards = shedders.entries()
                .derive(entries -> entries.stream()
                        .filter(entry -> !entry.settings().properties().paths().isEmpty())
                        .map(entry -> new Guard(entry, selectorOf(entry.settings(), filters)))
                        .sorted(NARROWEST_FIRST)
                        .toList());
    }

    private static PathSelector selectorOf(SheddingSettings entry, FilterRoutes filters) {
        SheddingProperties properties = entry.properties();
        return filters.selector(entry.location(), properties.paths(), properties.excludePaths(), properties.methods());
    }

    /** The entries in which the request needs a place at this stage. One that admitted it before a forward is left out. */
    public List<Guard> match(Stage at, HttpRequestView request) {
        List<Guard> all = at == stage ? guards.at(request.pin()) : List.of();
        if (all.isEmpty()) {
            return all;
        }
        List<Guard> matching = Lists.filter(all, guard -> guard.appliesTo(request));
        return matching.isEmpty() || policies.isProbeOrPreflight(request) ? List.of() : matching;
    }

    /** An entry, and the requests that it guards. */
    public record Guard(SheddingEntry entry, PathSelector selector) {

        private boolean appliesTo(HttpRequestView request) {
            return selector.matches(request.method(), request.paths())
                    && !request.state()
                            .completion()
                            .places()
                            .admittedBy(entry.settings().name());
        }

        public Variables variablesOf(HttpRequestView request) {
            return selector.variablesOf(request.paths());
        }
    }
}
