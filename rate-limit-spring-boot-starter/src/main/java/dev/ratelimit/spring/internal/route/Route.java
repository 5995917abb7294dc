package dev.ratelimit.spring.internal.route;

import dev.ratelimit.spring.internal.rule.Rule;
import java.util.List;

/** A rule, and the requests that the filter applies it to. */
public record Route(Rule rule, PathSelector selector) {

    List<RoutePattern> paths() {
        return selector.paths();
    }
}
