package dev.ratelimit.spring.internal.response;

import dev.ratelimit.core.internal.claim.RefusalReason;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;

/**
 * What a person in a browser is told about a 429 or a 503.
 *
 * @param reason null for a 503
 * @param retryAfter the seconds to wait, or null if waiting will not help
 */
public record RefusalPage(
        HttpStatus status,
        @Nullable RefusalReason reason,
        @Nullable Long retryAfter) {

    public static final String CONTENT_TYPE = "text/html;charset=UTF-8";

    private static final String HTML = """
            <!DOCTYPE html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta name="color-scheme" content="light dark">
            <title>%1$s</title>
            <body style="font: 1.1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 15vh auto; padding: 0 1rem">
            <h1>%1$s</h1>
            <p>%2$s</p>
            </body>
            </html>
            """;

    /** Takes the value of the response's {@code Retry-After}, so that the page and the header agree. */
    public static RefusalPage of(HttpStatus status, @Nullable RefusalReason reason, @Nullable String retryAfter) {
        return new RefusalPage(
                status,
                reason,
                retryAfter != null && retryAfter.matches("\\d{1,18}") ? Long.valueOf(retryAfter) : null);
    }

    /** Whether an {@code Accept} header names HTML, ranks it above JSON, and does not rank it below a wildcard. */
    public static boolean isPreferredBy(@Nullable String accept) {
        // API clients never name HTML, so a flood of their requests is spared the parsing.
        if (accept == null || !accept.toLowerCase(Locale.ROOT).contains(MediaType.TEXT_HTML_VALUE)) {
            return false;
        }
        try {
            List<MediaType> types = MediaType.parseMediaTypes(accept);
            double html = quality(types.stream().filter(MediaType.TEXT_HTML::equalsTypeAndSubtype));
            return html
                            > quality(types.stream()
                                    .filter(type -> type.getSubtype().endsWith("json")))
                    && html >= quality(types.stream().filter(MediaType.APPLICATION_JSON::isCompatibleWith));
        } catch (InvalidMediaTypeException malformed) {
            return false;
        }
    }

    private static double quality(Stream<MediaType> types) {
        return types.mapToDouble(MediaType::getQualityValue).max().orElse(0);
    }

    /** The name under which Spring Boot looks for an error page. */
    public String viewName() {
        return viewName(status);
    }

    static String viewName(HttpStatus status) {
        return "error/" + status.value();
    }

    String message() {
        String why = reason == null || reason == RefusalReason.USED_UP ? "" : reason.sentence() + " ";
        if (retryAfter == null) {
            return why + "Waiting will not help.";
        }
        // One second is only the hint of a concurrency limit. A longer wait comes from another policy.
        return reason == RefusalReason.TOO_MANY_RUNNING && retryAfter == 1
                ? why + "Please try again when one of them has ended."
                : why + "Please try again in " + Words.roundedUp(retryAfter) + ".";
    }

    /** The page for an application that has none of its own. It contains nothing that a client wrote. */
    String html() {
        return HTML.formatted(status.getReasonPhrase(), message());
    }
}
