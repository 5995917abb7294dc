package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.internal.response.ErrorPages;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.RefusalPage;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.util.ContentCachingResponseWrapper;

/**
 * Writes the default body of a 429 or a 503: a page for a browser, and a problem document for everyone else.
 *
 * @param templates null without Spring MVC
 */
public record BodyWriter(ErrorPages pages, @Nullable Templates templates) {

    void write(
            HttpServletRequest request,
            HttpServletResponse response,
            HttpStatus status,
            @Nullable RefusalReason reason,
            String problem)
            throws IOException {
        if (RefusalPage.isPreferredBy(request.getHeader(HttpHeaders.ACCEPT))) {
            response.setContentType(RefusalPage.CONTENT_TYPE);
            RefusalPage page = RefusalPage.of(status, reason, response.getHeader(RateLimitHeaders.RETRY_AFTER));
            send(response, render(page, request, response));
        } else {
            response.setContentType(ProblemBodies.CONTENT_TYPE);
            send(response, problem.getBytes(StandardCharsets.US_ASCII));
        }
    }

    /** A template writes to a buffer, so that one that fails half-way has sent nothing. */
    private byte[] render(RefusalPage page, HttpServletRequest request, HttpServletResponse response) {
        if (templates != null && pages.hasTemplate(page)) {
            ContentCachingResponseWrapper buffer = new ContentCachingResponseWrapper(response);
            try {
                Map<String, Object> model = ErrorPages.model(page, request.getRequestURI(), request.getRequestId());
                templates.render(page.viewName(), model, request, buffer);
                return buffer.getContentAsByteArray();
            } catch (Exception e) {
                pages.logFailedTemplate(page, e);
                response.setContentType(RefusalPage.CONTENT_TYPE);
            }
        }
        return pages.plain(page);
    }

    private static void send(HttpServletResponse response, byte[] body) throws IOException {
        try {
            response.getOutputStream().write(body);
        } catch (IllegalStateException handlerHasTheWriter) {
            response.getWriter().write(new String(body, StandardCharsets.UTF_8));
        }
    }

    /** Renders the application's templates. */
    public interface Templates {
        void render(String name, Map<String, Object> model, HttpServletRequest request, HttpServletResponse response)
                throws Exception;
    }
}
