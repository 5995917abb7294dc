package dev.ratelimit.spring.internal.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.HttpHeaders;

class UpstreamPauseTest {

    /** 1798761600 seconds after 1970. */
    private static final Instant NOW = Instant.parse("2027-01-01T00:00:00Z");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            429 | Retry-After: 3                                                         | 3
            503 | retry-after: 1.5                                                       | 1.5
            200 | Retry-After: 3                                                         |
            429 | Retry-After: Fri, 01 Jan 2027 00:00:20 GMT                             | 20
            429 | Retry-After: Fri Jan 01 00:00:20 2027                                  | 20
            429 | Retry-After: Fri Jan  1 00:00:20 2027                                  | 20
            429 | Retry-After: Friday, 01-Jan-27 00:00:20 GMT                            | 20
            429 | Retry-After: Friday, 01-Jan-27 02:00:20 GMT + Date: Fri Jan  1 02:00:00 2027 | 20
            429 | Retry-After: 30, 30                                                    | 30
            429 | Retry-After: 5,soon + Retry-After: 30                                  | 30
            429 | Retry-After: Fri, 01 Jan 2027 00:00:20 GMT, Fri, 01 Jan 2027 00:00:20 GMT | 20
            429 | Retry-After: 5, Friday, 01-Jan-27 00:00:20 GMT                         | 20
            429 | Retry-After-Ms: 1500, 1500 + Retry-After: 2, 2                         | 1.5
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: Fri Jan  1 00:00:20 2027 | 20
            429 | Retry-After: Thu, 31 Dec 2026 00:00:20 GMT                             | 0
            429 | Retry-After: Fri, 01 Jan 2027 02:00:20 GMT + Date: Fri, 01 Jan 2027 02:00:00 GMT | 20
            429 | Retry-After: -5                                                        |
            429 | Retry-After: NaN                                                       |
            429 | Retry-After: 1e3                                                       |
            429 | Retry-After: soon + X-RateLimit-Reset: 7                               | 7
            429 | Retry-After: 0 + X-RateLimit-Reset: 7                                  | 0
            429 | Retry-After: 3 + RateLimit: "a";r=0;t=9 + X-RateLimit-Reset: 7         | 3
            429 | RateLimit: "a";r=0;t=9 + X-RateLimit-Reset: 7                          | 9
            200 | RateLimit: "a";r=0;t=2, "b";r=5;t=900 + RateLimit: "c";a=0;w=4         | 4
            200 | RateLimit: "x;r=0;t=99,";r=5;t=9                                       |
            200 | RateLimit: limit=10, remaining=0, reset=5                              | 5
            200 | RateLimit: "a";r=0;t=-1                                                |
            200 | RateLimit-Remaining: 0 + RateLimit-Reset: 6                            | 6
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 30                       | 30
            403 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761640               | 40
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761640500            | 40.5
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761000               | 0
            200 | X-RateLimit-Remaining: 1 + X-RateLimit-Reset: 30                       |
            200 | X-RateLimit-Remaining: -1 + X-RateLimit-Reset: 30                      |
            200 | X-RateLimit-Reset: 30                                                  |
            429 | X-RateLimit-Remaining: 5 + X-RateLimit-Reset: 30                       |
            429 | X-RateLimit-Reset: 2027-13-01T00:00:00Z                                |
            200 | Age: 600 + X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 60            | 0
            200 | Age: 20 + RateLimit: "a";r=0;t=60                                      | 40
            503 | Age: 20 + Retry-After: 60                                              | 40
            503 | Age: -20 + Retry-After: 60                                             | 60
            503 | Age: 600 + Date: Thu, 31 Dec 2026 23:50:00 GMT + Retry-After: Thu, 31 Dec 2026 23:51:00 GMT | 0
            503 | Age: 600 + Date: Thu, 31 Dec 2026 23:50:00 GMT + Retry-After: Fri, 01 Jan 2027 00:00:20 GMT | 20
            """)
    void aResponseAsksForAPause(int status, String headers, Double seconds) {
        assertThat(new UpstreamPause(status, headersOf(headers), NOW).seconds(0))
                .isEqualTo(Optional.ofNullable(seconds));
    }

    /** The last two columns are the time that the response gives, and the resource to which that is confined. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GitHub    | 403 | x-ratelimit-remaining: 0 + x-ratelimit-reset: 1798761640 + x-ratelimit-resource: core | 40 | core
            GitHub    | 403 | retry-after: 30 + x-ratelimit-remaining: 4000 + x-ratelimit-reset: 1798765000 + x-ratelimit-resource: core | 30 |
            GitHub    | 403 | x-ratelimit-remaining: 4000 + x-ratelimit-reset: 1798765000 + x-ratelimit-resource: core | |
            OpenAI    | 429 | x-ratelimit-reset-requests: 6m0s | 360 |
            OpenAI    | 429 | x-ratelimit-remaining-requests: 0 + x-ratelimit-reset-requests: 1s + x-ratelimit-remaining-tokens: 149984 + x-ratelimit-reset-tokens: 6m0s | 1 |
            OpenAI    | 200 | x-ratelimit-remaining-requests: 0 + x-ratelimit-reset-requests: 250ms + x-ratelimit-remaining-tokens: 0 + x-ratelimit-reset-tokens: 1h2m3.5s | 3723.5 |
            OpenAI    | 200 | x-ratelimit-remaining-requests: 0 + x-ratelimit-reset-requests: 250ms | 0.25 |
            OpenAI    | 200 | x-ratelimit-remaining-requests: 4999 + x-ratelimit-reset-requests: 12ms | |
            OpenAI    | 429 | retry-after-ms: 1500 + retry-after: 2 | 1.5 |
            Anthropic | 429 | retry-after: 7 + anthropic-ratelimit-requests-remaining: 0 + anthropic-ratelimit-requests-reset: 2027-01-01T00:01:00Z | 7 |
            Anthropic | 200 | anthropic-ratelimit-requests-remaining: 9 + anthropic-ratelimit-requests-reset: 2027-01-01T00:01:00Z + anthropic-ratelimit-tokens-remaining: 0 + anthropic-ratelimit-tokens-reset: 2027-01-01T00:00:20Z | 20 |
            X         | 429 | x-rate-limit-remaining: 0 + x-rate-limit-reset: 1798762500 | 900 |
            X         | 429 | X-Rate-Limit-Reset: 1798762500 | 900 |
            X         | 429 | x-rate-limit-remaining: 847 + x-rate-limit-reset: 1798762500 + x-user-limit-24hour-remaining: 0 + x-user-limit-24hour-reset: 1798768800 | 7200 |
            Discord   | 200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761603 + X-RateLimit-Reset-After: 1.25 + X-RateLimit-Bucket: abcd1234 | 1.25 | abcd1234
            Discord   | 429 | Retry-After: 65 + X-RateLimit-Remaining: 0 + X-RateLimit-Bucket: abcd1234 + X-RateLimit-Scope: user | 65 | abcd1234
            Discord   | 429 | Retry-After: 65 + X-RateLimit-Remaining: 9 + X-RateLimit-Bucket: abcd1234 + X-RateLimit-Scope: shared | 65 | abcd1234
            Discord   | 429 | Retry-After: 65 + X-RateLimit-Remaining: 0 + X-RateLimit-Bucket: abcd1234 + X-RateLimit-Scope: global | 65 |
            Slack     | 429 | Retry-After: 30 | 30 |
            Stripe    | 429 | Stripe-Rate-Limited-Reason: global-rate | |
            Shopify   | 429 | Retry-After: 2.0 + X-Shopify-Shop-Api-Call-Limit: 40/40 | 2 |
            Shopify   | 200 | X-Shopify-Shop-Api-Call-Limit: 32/40 | |
            """)
    void whatProvidersSend(String provider, int status, String headers, Double seconds, String resource) {
        UpstreamPause pause = new UpstreamPause(status, headersOf(headers), NOW);
        assertThat(pause.seconds(0)).as(provider).isEqualTo(Optional.ofNullable(seconds));
        assertThat(pause.resource().filter(name -> pause.concernsOnlyResource(0)))
                .isEqualTo(Optional.ofNullable(resource));
    }

    @Test
    void whatRunningCallsWillUseDoesNotRemain() {
        UpstreamPause pause =
                new UpstreamPause(200, headersOf("X-RateLimit-Remaining: 3 + X-RateLimit-Reset: 30"), NOW);
        assertThat(pause.seconds(2)).isEmpty();
        assertThat(pause.seconds(3)).contains(30.0);
    }

    private static HttpHeaders headersOf(String lines) {
        HttpHeaders headers = new HttpHeaders();
        Stream.of(lines.split(" \\+ "))
                .map(line -> line.split(": ", 2))
                .forEach(header -> headers.add(header[0], header[1]));
        return headers;
    }
}
