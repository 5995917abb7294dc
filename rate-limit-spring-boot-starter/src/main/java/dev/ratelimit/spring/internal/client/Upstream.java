package dev.ratelimit.spring.internal.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.spring.internal.admission.RuleClaim;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;

/**
 * The pauses that concern one call under one policy and key. A pause is a block on a key that names what is paused:
 *
 * <ul>
 *   <li>a host, as in {@code global at api.github.com:443};
 *   <li>a resource, as in {@code global at api.github.com:443 for core}, which covers the routes that are known to use it;
 *   <li>a route, as in {@code global at api.github.com:443/repos}, for the instances that do not know its resource yet.
 * </ul>
 */
final class Upstream {

    /** A route is a path up to its first segment that is neither "api" nor a version. */
    private static final Pattern ROUTE = Pattern.compile("/?((?:(?:api|v?\\d[\\d.]*)/){0,3}[^/]*)");

    private final RuleClaim claim;
    private final RateLimiter limiter;
    private final Upstreams known;
    private final Duration maxPause;
    private final String route;
    private final String hostKey;
    private final String routeKey;
    private final List<String> keys = new ArrayList<>();
    private final Traffic traffic;
    private final AtomicInteger runningOnResource;
    private volatile long backoffsAtStart;

    Upstream(RuleClaim claim, URI uri, Duration maxPause, Upstreams known) {
        this.claim = claim;
        limiter = claim.limiter();
        String key = claim.key();
        this.known = known;
        this.maxPause = maxPause;
        String host = requireNonNull(Host.of(uri)).toString();
        Matcher path = ROUTE.matcher(requireNonNullElse(uri.getRawPath(), ""));
        route = host + "/" + (path.lookingAt() ? path.group(1) : "");
        hostKey = key + " at " + host;
        routeKey = key + " at " + route;
        traffic = known.traffic(limiter, hostKey);
        String resource = known.resourceOf(route);
        runningOnResource = resource == null ? new AtomicInteger() : known.traffic(limiter, keyOf(resource)).running;
        if (!maxPause.isZero()) {
            Collections.addAll(keys, hostKey, routeKey);
            if (resource != null) {
                keys.add(keyOf(resource));
            }
        }
        keys.add(key);
    }

    private String keyOf(String resource) {
        return hostKey + " for " + resource;
    }

    Policy policy() {
        return limiter.policy();
    }

    /** A claim that costs nothing, and that the longest block refuses. */
    RuleClaim blockedClaim() {
        return claim.asking(limiter.claim(blockedKey(), 0));
    }

    /** The key whose block lasts longest: that of a pause, or the call's own. */
    private String blockedKey() {
        return Collections.max(keys, Comparator.comparing(limiter::blockedFor));
    }

    Duration pause() {
        return limiter.blockedFor(blockedKey());
    }

    /** When a call that waits for the pause may resume, at the policy's rate. Times are in nanoseconds. */
    long takeTurn(long pauseEnds, long latest) {
        int instances = limiter.storeStatus().instances();
        Policy policy = limiter.policy();
        return traffic.takeTurn(pauseEnds, latest, policy.period().toNanos() / Math.max(1, policy.limit()) * instances);
    }

    void callStarted() {
        traffic.running.incrementAndGet();
        runningOnResource.incrementAndGet();
        // A pause may have begun while the store was admitting this call.
        backoffsAtStart = limiter.blockedFor(hostKey).isZero() ? traffic.backoffs() : -1;
    }

    /** The call has ended without an answer from this host. */
    void callFailed() {
        traffic.running.decrementAndGet();
        runningOnResource.decrementAndGet();
    }

    void callAnswered(int status, HttpHeaders headers) {
        int othersOnHost = traffic.running.decrementAndGet();
        int othersOnResource = runningOnResource.decrementAndGet();
        UpstreamPause asked = new UpstreamPause(status, headers, Instant.now());
        String resource = asked.resource().orElse(null);
        int others = resource == null ? othersOnHost : othersOnResource;
        if (status < 400) {
            traffic.resetBackoff();
        }
        double seconds = asked.seconds(others).orElseGet(() -> status == 429 ? traffic.backOff(backoffsAtStart) : 0);
        if (resource != null) {
            known.learnResource(route, resource);
        }
        if (resource != null && asked.concernsOnlyResource(others)) {
            block(routeKey, seconds);
            block(keyOf(resource), seconds);
        } else {
            block(hostKey, seconds);
        }
    }

    private void block(String key, double seconds) {
        long millis = Math.min((long) Math.ceil(seconds * 1000), maxPause.toMillis());
        if (millis > 0) {
            try {
                limiter.block(key, Duration.ofMillis(millis));
            } catch (IllegalStateException tooManyBlocks) {
                // The caller must still get its response, and the policy's own limit still holds.
            }
        }
    }
}
