package dev.ratelimit.spring;

import dev.ratelimit.core.RateLimitExceededException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Writes the body of a 429, for the filter and the annotation alike. A bean of this type replaces the default. */
@FunctionalInterface
public interface RateLimitResponder {

    /** Writes the content type and the body. The status and the rate limit headers are set already. */
    void respond(HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
            throws IOException;
}
