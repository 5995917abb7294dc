package dev.ratelimit.spring.internal.client;

import dev.ratelimit.spring.internal.response.Headers;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Reads from a response how long its sender wants no calls. A header that makes no sense is ignored. What remains of a count
 * is taken as nothing if the other calls that are running will use it up.
 */
final class UpstreamPause {

    /** A reset above these is a time since 1970, in seconds or in milliseconds. */
    private static final double EPOCH_SECONDS = 1e9;

    private static final double EPOCH_MILLIS = 1e12;

    /** {@code Date} is rounded down to a second, so it is used only if the upstream's clock is clearly another. */
    private static final double CLOCK_TOLERANCE_SECONDS = 3;

    private static final Pattern NUMBER = Pattern.compile("\\d+(\\.\\d+)?");

    /** A comma, other than that after a date's weekday. */
    private static final Pattern NEXT_VALUE = Pattern.compile("(?i)(?<!mon|tue|wed|thu|fri|sat|sun|day),");

    /** One part of a duration such as 6m0s. */
    private static final Pattern DURATION_PART = Pattern.compile("(\\d++(?:\\.\\d++)?)(ms|s|m|h)");

    private static final Pattern DURATION = Pattern.compile("(?:" + DURATION_PART + "){1,4}");
    private static final Map<String, Double> UNIT_SECONDS = Map.of("ms", 0.001, "s", 1.0, "m", 60.0, "h", 3600.0);

    private static final Pattern RESOURCE_NAME = Pattern.compile("[\\w.:-]{1,64}");

    /** A quoted name could hold anything, such as a comma. */
    private static final Pattern QUOTED = Pattern.compile("\"(?:[^\"\\\\]|\\\\.)*+\"");

    /** The drafts of the IETF have given these parameters several names, and the oldest separates them by commas. */
    private static final Pattern NEXT_ITEM = Pattern.compile(",(?!\\s*(?:remaining|reset)=)");

    private static final Pattern REMAINING = Pattern.compile("\\b(?:r|a|remaining)=([^;,]*)");
    private static final Pattern RESET = Pattern.compile("\\b(?:t|w|reset)=([^;,]*)");

    private final int status;
    private final HttpHeaders headers;
    private final double now;

    /** How long the response has been in a cache. */
    private final double age;

    UpstreamPause(int status, HttpHeaders headers, Instant now) {
        this.status = status;
        this.headers = headers;
        this.now = now.toEpochMilli() / 1000.0;
        age = number(headers.getFirst("Age")).orElse(0.0);
    }

    /** Empty if the response gives no time, and zero if its time has passed. */
    Optional<Double> seconds(int othersRunning) {
        return retryAfter()
                .or(() -> ietfReset(othersRunning))
                .or(() -> latestReset(othersRunning))
                .map(seconds -> seconds > age ? seconds - age : 0);
    }

    /** The part of the API whose count the response reports, if the API has several. */
    Optional<String> resource() {
        return Optional.ofNullable(headers.getFirst("X-RateLimit-Resource"))
                .or(() -> Optional.ofNullable(headers.getFirst("X-RateLimit-Bucket")))
                .filter(RESOURCE_NAME.asMatchPredicate());
    }

    /** A refusal while the resource has calls left comes from a limit on the whole API, unless the response says otherwise. */
    boolean concernsOnlyResource(int othersRunning) {
        String scope = headers.getFirst("X-RateLimit-Scope");
        return scope != null ? !scope.equals("global") : isUsedUp("X-RateLimit-Remaining", othersRunning);
    }

    private Optional<Double> retryAfter() {
        return status == 403 || status == 429 || status == 503
                ? longest("Retry-After-Ms", text -> number(text).map(millis -> millis / 1000))
                        .or(() -> longest(
                                HttpHeaders.RETRY_AFTER,
                                text -> number(text).or(() -> date(text).map(this::secondsUntil))))
                : Optional.empty();
    }

    /** A server and its proxy may both set a header, and the values may arrive joined by commas. */
    private Optional<Double> longest(String name, Function<String, Optional<Double>> seconds) {
        return Headers.values(headers, name).stream()
                .flatMap(NEXT_VALUE::splitAsStream)
                .flatMap(text -> seconds.apply(text).stream())
                .max(Double::compare);
    }

    private Optional<Double> ietfReset(int othersRunning) {
        String items = Headers.joined(headers, "RateLimit");
        if (items == null) {
            return Optional.empty();
        }
        return NEXT_ITEM
                .splitAsStream(QUOTED.matcher(items).replaceAll(""))
                .filter(item -> isUsedUp(parameter(REMAINING, item), othersRunning))
                .flatMap(item -> parameter(RESET, item).stream())
                .max(Double::compare);
    }

    /** Each reset header has a count of a like name. Where a reset comes in two forms, the one that needs no clock is used. */
    private Optional<Double> latestReset(int othersRunning) {
        return headers.toSingleValueMap().keySet().stream()
                .map(name -> name.toLowerCase(Locale.ROOT))
                .filter(UpstreamPause::isReset)
                .filter(name ->
                        isUsedUp(name.replace("-reset-after", "-reset").replace("-reset", "-remaining"), othersRunning))
                .filter(name -> headers.getFirst(name + "-after") == null)
                .flatMap(name -> reset(name).stream())
                .max(Double::compare);
    }

    /** Such as x-rate-limit-reset, x-ratelimit-reset-tokens or anthropic-ratelimit-tokens-reset. Every header is asked. */
    private static boolean isReset(String name) {
        int limit = name.indexOf("limit-");
        return limit >= 0 && (name.endsWith("-reset") || name.indexOf("-reset-", limit) >= 0);
    }

    private Optional<Double> reset(String name) {
        String text = String.valueOf(headers.getFirst(name)).strip();
        return number(text)
                .map(reset -> reset < EPOCH_SECONDS ? reset : secondsUntil(reset < EPOCH_MILLIS ? reset : reset / 1000))
                .or(() -> duration(text))
                .or(() -> timestamp(text).or(() -> date(text)).map(this::secondsUntil));
    }

    private boolean isUsedUp(String countHeader, int othersRunning) {
        return isUsedUp(number(headers.getFirst(countHeader)), othersRunning);
    }

    private boolean isUsedUp(Optional<Double> remaining, int othersRunning) {
        return remaining.map(count -> count <= othersRunning).orElse(status == 429);
    }

    /** Counts from when the response was made, as the headers that give seconds do. */
    private double secondsUntil(double time) {
        double made = date(headers.getFirst(HttpHeaders.DATE)).orElse(now);
        return time - (Math.abs(made + age - now) > CLOCK_TOLERANCE_SECONDS ? made : now - age);
    }

    /** Spring reads all three of HTTP's forms, but not a day that is padded with a space, as in "Fri Jan  1". */
    private static Optional<Double> date(@Nullable String text) {
        HttpHeaders parser = new HttpHeaders();
        Headers.set(parser, HttpHeaders.DATE, text == null ? null : text.strip().replace("  ", " 0"));
        try {
            return Optional.ofNullable(parser.getFirstZonedDateTime(HttpHeaders.DATE))
                    .map(date -> (double) date.toEpochSecond());
        } catch (IllegalArgumentException notADate) {
            return Optional.empty();
        }
    }

    private static Optional<Double> timestamp(String text) {
        try {
            Instant time = Instant.parse(text);
            return Optional.of(time.getEpochSecond() + time.getNano() / 1e9);
        } catch (DateTimeParseException notATimestamp) {
            return Optional.empty();
        }
    }

    private static Optional<Double> duration(String text) {
        return DURATION.matcher(text).matches()
                ? DURATION_PART
                        .matcher(text)
                        .results()
                        .map(part -> Double.parseDouble(part.group(1)) * UNIT_SECONDS.getOrDefault(part.group(2), 0.0))
                        .reduce(Double::sum)
                : Optional.empty();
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
