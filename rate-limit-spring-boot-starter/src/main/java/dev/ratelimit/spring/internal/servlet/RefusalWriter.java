package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.RefusalObservations;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.Refusal;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** Answers a refusal with 429, and an unavailable limiter or a refused outbound call with 503. */
public final class RefusalWriter {

    private final Refreshable<RateLimitHeaders> headers;
    private final RateLimitResponder responder;
    private final BodyWriter bodies;
    private final CorsSupport cors;
    private final ServletRequestViews views;
    private final RefusalObservations observations;
    private final List<RefusalProtocol> protocols;

    public RefusalWriter(
            Refreshable<RateLimitHeaders> headers,
            RateLimitResponder responder,
            BodyWriter bodies,
            CorsSupport cors,
            ServletRequestViews views,
            RefusalObservations observations,
            List<RefusalProtocol> protocols) {
        this.headers = headers;
        this.responder = responder;
        this.bodies = bodies;
        this.cors = cors;
        this.views = views;
        this.observations = observations;
        this.protocols = protocols;
    }

    /** Returns the limiter's own exception, which a future or a servlet may have wrapped, or null for any other. */
    static @Nullable RuntimeException refusalIn(Throwable thrown) {
        return WrappedRefusals.find(RequestStates.unwrap(thrown));
    }

    void write(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) throws IOException {
        cors.addHeaders(request, response);
        Refusal answer = writeHeaders(request, response, refusal);
        if (protocols.stream().noneMatch(protocol -> protocol.answer(request, response, answer))) {
            writeBody(request, response, refusal);
        }
    }

    Refusal writeHeaders(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) {
        RequestState state = RequestStates.of(request);
        state.completion().places().leave();
        Refusal answer = Refusal.of(refusal, state.decisions(), headers.at(state.pin()));
        discard(response, answer.staleHeaders());
        response.setStatus(answer.status());
        answer.headers().forEach(response::setHeader);
        CorsSupport.exposeIfAllowed(response);
        ServerHttpObservationFilter.findObservationContext(request).ifPresent(observation -> {
            observations.addPolicy(observation, refusal);
            if (observation.getPathPattern() == null) {
                observation.setPathPattern(observations.patternOf(views.of(request, response, state), refusal));
            }
        });
        return answer;
    }

    void writeBody(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal)
            throws IOException {
        if (refusal instanceof RateLimitExceededException exceeded
                && response.getStatus() != HttpServletResponse.SC_SERVICE_UNAVAILABLE) {
            responder.respond(request, response, exceeded);
        } else {
            bodies.write(request, response, HttpStatus.SERVICE_UNAVAILABLE, null, ProblemBodies.unavailable(refusal));
        }
    }

    /** Discards the body and some headers. Before Servlet 6.1, only a reset of the whole response removes a header. */
    private static void discard(HttpServletResponse response, List<String> names) {
        if (names.stream().noneMatch(response::containsHeader)) {
            response.resetBuffer();
            return;
        }
        Map<String, List<String>> kept = new LinkedCaseInsensitiveMap<>();
        response.getHeaderNames().forEach(name -> kept.put(name, List.copyOf(response.getHeaders(name))));
        names.forEach(kept::remove);
        response.reset();
        kept.forEach((name, values) -> {
            Collection<String> restoredByServer = List.copyOf(response.getHeaders(name));
            values.stream()
                    .filter(value -> !restoredByServer.contains(value))
                    .forEach(value -> response.addHeader(name, value));
        });
    }
}
