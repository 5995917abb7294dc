package dev.ratelimit.spring.internal.client;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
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
            200 | Retry-After: 3                                                         | 0
            429 | Retry-After: Fri, 01 Jan 2027 00:00:20 GMT                             | 20
            429 | Retry-After: Fri Jan 01 00:00:20 2027                                  | 20
            429 | Retry-After: Thu, 31 Dec 2026 00:00:20 GMT                             | 0
            429 | Retry-After: Fri, 01 Jan 2027 02:00:20 GMT + Date: Fri, 01 Jan 2027 02:00:00 GMT | 20
            429 | Retry-After: 99999999999999999999999999                                | 3600
            429 | Retry-After: -5                                                        | 0
            429 | Retry-After: NaN                                                       | 0
            429 | Retry-After: 1e3                                                       | 0
            429 | Retry-After: soon + X-RateLimit-Reset: 7                               | 7
            429 | Retry-After: 0 + X-RateLimit-Reset: 7                                  | 0
            429 | Retry-After: 3 + RateLimit: "a";r=0;t=9 + X-RateLimit-Reset: 7         | 3
            429 | RateLimit: "a";r=0;t=9 + X-RateLimit-Reset: 7                          | 9
            200 | RateLimit: "a";r=0;t=2, "b";r=5;t=900 + RateLimit: "c";a=0;w=4         | 4
            200 | RateLimit: "x;r=0;t=99,";r=5;t=9                                       | 0
            200 | RateLimit: limit=10, remaining=0, reset=5                              | 5
            200 | RateLimit: "a";r=0;t=-1                                                | 0
            200 | RateLimit-Remaining: 0 + RateLimit-Reset: 6                            | 6
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 30                       | 30
            403 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761640               | 40
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761640500            | 40.5
            200 | X-RateLimit-Remaining: 0 + X-RateLimit-Reset: 1798761000               | 0
            200 | X-RateLimit-Remaining: 1 + X-RateLimit-Reset: 30                       | 0
            200 | X-RateLimit-Remaining: -1 + X-RateLimit-Reset: 30                      | 0
            200 | X-RateLimit-Reset: 30                                                  | 0
            """)
    void aResponseAsksForAPause(int status, String headers, double seconds) {
        assertThat(UpstreamPause.of(status, headersOf(headers), 0, NOW)).isEqualTo(ofMillis((long) (seconds * 1000)));
    }

    @Test
    void whatRunningCallsWillUseDoesNotRemain() {
        HttpHeaders headers = headersOf("X-RateLimit-Remaining: 3 + X-RateLimit-Reset: 30");
        assertThat(Stream.of(2, 3).map(running -> UpstreamPause.of(200, headers, running, NOW)))
                .containsExactly(Duration.ZERO, ofSeconds(30));
    }

    private static HttpHeaders headersOf(String lines) {
        HttpHeaders headers = new HttpHeaders();
        Stream.of(lines.split(" \\+ "))
                .map(line -> line.split(": ", 2))
                .forEach(header -> headers.add(header[0], header[1]));
        return headers;
    }
}
