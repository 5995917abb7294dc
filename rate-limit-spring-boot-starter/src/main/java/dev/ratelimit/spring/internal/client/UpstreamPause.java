package dev.ratelimit.spring.internal.client;

import dev.ratelimit.spring.internal.http.Headers;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads from a response how long its sender wants no calls. A header that makes no sense is ignored. */
final class UpstreamPause {

    private static final double LONGEST_SECONDS = 3600;

    /** A reset above these is a time since 1970, in seconds or in milliseconds. */
    private static final double EPOCH_SECONDS = 1e9;

    private static final double EPOCH_MILLIS = 1e12;

    /** {@code Date} is rounded down to a second, so it is used only if the upstream's clock is clearly another. */
    private static final double CLOCK_TOLERANCE_SECONDS = 3;

    private static final Pattern NUMBER = Pattern.compile("\\d+(\\.\\d+)?");

    /** A quoted name could hold anything, such as a comma. */
    private static final Pattern QUOTED = Pattern.compile("\"(?:[^\"\\\\]|\\\\.)*+\"");

    /** The drafts of the IETF have given these parameters several names, and the oldest separates them by commas. */
    private static final Pattern NEXT_ITEM = Pattern.compile(",(?!\\s*(?:remaining|reset)=)");

    private static final Pattern REMAINING = Pattern.compile("\\b(?:r|a|remaining)=([^;,]*)");
    private static final Pattern RESET = Pattern.compile("\\b(?:t|w|reset)=([^;,]*)");

    private final HttpHeaders headers;
    private final int status;
    private final int othersRunning;
    private final double now;

    private UpstreamPause(HttpHeaders headers, int status, int othersRunning, Instant now) {
        this.headers = headers;
        this.status = status;
        this.othersRunning = othersRunning;
        this.now = now.toEpochMilli() / 1000.0;
    }

    /** What remains counts as nothing if the other calls that are running will use it up. The result is zero for no pause. */
    static Duration of(int status, HttpHeaders headers, int othersRunning, Instant now) {
        UpstreamPause response = new UpstreamPause(headers, status, othersRunning, now);
        double seconds = response.retryAfter()
                .or(response::ietfReset)
                .or(() -> response.reset("RateLimit-"))
                .or(() -> response.reset("X-RateLimit-"))
                .orElse(0.0);
        return Duration.ofMillis((long) Math.ceil(Math.max(0, Math.min(seconds, LONGEST_SECONDS)) * 1000));
    }

    private Optional<Double> retryAfter() {
        return status == 429 || status == 503
                ? number(headers.getFirst(HttpHeaders.RETRY_AFTER))
                        .or(() -> date(HttpHeaders.RETRY_AFTER).map(this::secondsUntil))
                : Optional.empty();
    }

    private Optional<Double> ietfReset() {
        String items = QUOTED.matcher(String.join(",", Headers.values(headers, "RateLimit")))
                .replaceAll("");
        return NEXT_ITEM
                .splitAsStream(items)
                .filter(item ->
                        parameter(REMAINING, item).filter(this::isUsedUp).isPresent())
                .flatMap(item -> parameter(RESET, item).stream())
                .max(Double::compare);
    }

    private Optional<Double> reset(String prefix) {
        if (!number(headers.getFirst(prefix + "Remaining")).map(this::isUsedUp).orElse(status == 429)) {
            return Optional.empty();
        }
        return number(headers.getFirst(prefix + "Reset"))
                .map(reset ->
                        reset < EPOCH_SECONDS ? reset : secondsUntil(reset < EPOCH_MILLIS ? reset : reset / 1000));
    }

    private boolean isUsedUp(double remaining) {
        return remaining <= othersRunning;
    }

    private double secondsUntil(double time) {
        return time
                - date(HttpHeaders.DATE)
                        .filter(theirs -> Math.abs(theirs - now) > CLOCK_TOLERANCE_SECONDS)
                        .orElse(now);
    }

    private Optional<Double> date(String name) {
        try {
            return Optional.ofNullable(headers.getFirstZonedDateTime(name)).map(date -> (double) date.toEpochSecond());
        } catch (IllegalArgumentException notADate) {
            return Optional.empty();
        }
    }

    private static Optional<Double> parameter(Pattern name, String item) {
        return name.matcher(item).results().findFirst().flatMap(match -> number(match.group(1)));
    }

    private static Optional<Double> number(@Nullable String text) {
        return Optional.ofNullable(text)
                .map(String::strip)
                .filter(NUMBER.asMatchPredicate())
                .map(Double::valueOf);
    }
}
