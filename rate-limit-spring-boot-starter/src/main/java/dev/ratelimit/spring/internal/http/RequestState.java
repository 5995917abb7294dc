package dev.ratelimit.spring.internal.http;

import org.jspecify.annotations.Nullable;

/** What the limiter knows of one request, across all its stages and dispatches. */
public final class RequestState {

    private final RequestDecisions decisions = new RequestDecisions();
    private final RequestCompletion completion = new RequestCompletion();
    private volatile PathRoutes.@Nullable Table routes;

    public RequestDecisions decisions() {
        return decisions;
    }

    public RequestCompletion completion() {
        return completion;
    }

    /** The routes as they were when the request first asked, so that it never sees parts of two configurations. */
    PathRoutes.Table routes(PathRoutes source) {
        PathRoutes.Table known = routes;
        if (known == null) {
            known = source.current();
            routes = known;
        }
        return known;
    }
}
