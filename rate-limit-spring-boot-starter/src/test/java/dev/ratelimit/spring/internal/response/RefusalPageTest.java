package dev.ratelimit.spring.internal.response;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.Secured;
import dev.ratelimit.spring.support.SharedApps;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.mustache.autoconfigure.MustacheAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

class RefusalPageTest {

    private static final String BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";
    private static final String OWN_FILES = "spring.web.resources.static-locations=classpath:/error-pages/static/";

    private static final SharedApps PLAIN = new SharedApps(RefusalPageTest::app);

    /** Spring Security would send an anonymous browser to the login page, were the error page a request of its own. */
    private static final SharedApps WITH_PAGES =
            new SharedApps(() -> app(Secured.class, MustacheAutoConfiguration.class)
                    .secured()
                    .properties(OWN_FILES, "spring.mustache.prefix=classpath:/error-pages/templates/"));

    @RestController
    static class Site {
        @GetMapping({"/filtered", "/filtered/{name}", "/closed", "/slots"})
        String filtered() {
            return "ok";
        }

        @GetMapping("/public/export")
        @RateLimited(limit = 1, period = "3h", cost = "#pages")
        String export(@RequestParam int pages) {
            return "ok";
        }

        @GetMapping("/public/outage")
        String outage() {
            throw new RateLimiterUnavailableException();
        }
    }

    static class Responder {
        @Bean
        RateLimitResponder servlet() {
            return (request, response, refusal) -> response.getWriter().write("slow down");
        }

        @Bean
        ReactiveRateLimitResponder reactive() {
            return (exchange, refusal) -> exchange.getResponse()
                    .writeWith(Mono.just(
                            exchange.getResponse().bufferFactory().wrap("slow down".getBytes(StandardCharsets.UTF_8))));
        }
    }

    private static App.Builder app(Class<?>... beans) {
        return App.with(Stream.concat(Stream.of(Site.class), Stream.of(beans)).toArray(Class<?>[]::new))
                .policy("site", "paths=/filtered/**", "key=ip", "limit=1", "period=12s")
                .policy("closed", "paths=/closed", "key=ip", "limit=0", "period=1s")
                .policy("slots", "paths=/slots", "key=global", "algorithm=concurrency", "limit=1");
    }

    @AfterAll
    static void stop() {
        PLAIN.close();
        WITH_PAGES.close();
    }

    /** Uses up the limit, and asks again as a browser. */
    private static App.Response refused(App app, String path) {
        app.get(path);
        App.Response page = app.get(path, "Accept", BROWSER);
        App.Response problem = app.get(path, "Accept", "*/*");
        assertThat(page.header("Content-Type")).isEqualTo("text/html;charset=UTF-8");
        assertThat(page.status()).isEqualTo(problem.status()).isIn(429, 503);
        assertThat(sharedHeaders(page)).isEqualTo(sharedHeaders(problem)).containsKey("Cache-Control");
        assertThat(problem.header("Content-Type")).isEqualTo("application/problem+json");
        return page;
    }

    private static Map<String, Object> sharedHeaders(App.Response response) {
        Map<String, Object> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headers.putAll(response.headers().map());
        headers.keySet().removeIf(name -> name.matches("(?i)content-.*|transfer-encoding|date"));
        return headers;
    }

    @OnBothStacks
    void aBrowserIsToldWhenToTryAgain(String server) {
        App app = PLAIN.on(server);
        assertThat(refused(app, "/filtered").body()).contains("<h1>Too Many Requests</h1>", "try again in 12 seconds.");
        assertThat(refused(app, "/public/export?pages=1").body()).contains("try again in 3 hours.");
        assertThat(refused(app, "/public/export?pages=2").body()).contains("never fit", "Waiting will not help");
        assertThat(refused(app, "/public/outage").body()).contains("<h1>Service Unavailable</h1>", "in 5 seconds.");
    }

    @OnBothStacks
    void anInvalidCostIsNotCalledTooHigh(String server) {
        assertThat(refused(PLAIN.on(server), "/public/export?pages=-1").body())
                .contains("invalid cost", "Waiting will not help");
    }

    @OnBothStacks
    void aLimitOfZeroDoesNotBlameTheRequest(String server) {
        assertThat(refused(PLAIN.on(server), "/closed").body()).contains("allows no requests. Waiting will not help.");
    }

    @OnBothStacks
    void aConcurrencyLimitPromisesNoTimeUnlessTheClientIsBlocked(String server) {
        App app = PLAIN.on(server);
        Decision running = app.limiter("slots").acquire(Keys.GLOBAL);
        assertThat(refused(app, "/slots").body())
                .contains("running at once. Please try again when one of them has ended.");
        assertThat(app.get("/slots").body()).contains("running at once").doesNotContain("used up");
        running.release();

        app.limiter("slots").block(Keys.GLOBAL, Duration.ofHours(3));
        assertThat(refused(app, "/slots").body()).contains("<p>Please try again in 3 hours.");
    }

    @OnBothStacks
    void aMalformedAcceptHeaderGetsJson(String server) {
        App app = PLAIN.on(server);
        app.get("/filtered");
        App.Response refused = app.get("/filtered", "Accept", "text/html;q=high, /");
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.body()).contains("violated-policies");
    }

    @OnBothStacks
    void theApplicationsTemplateIsRenderedOutsideSpringSecurity(String server) {
        App app = WITH_PAGES.on(server);
        assertThat(refused(app, "/filtered/a&b").body())
                .isEqualToIgnoringNewLines(
                        "<p>429 Too Many Requests – /filtered/a&amp;b – 12 – Please try again in 12 seconds.</p>");
        assertThat(refused(app, "/public/export?pages=1").body()).contains("/public/export – 10800");
    }

    /** Mustache fails on the missing retryAfter, after it has written the start of the page. */
    @OnBothStacks
    void aStaticPageIsUsedWhereATemplateFailsOrIsMissing(String server) {
        App app = WITH_PAGES.on(server);
        assertThat(refused(app, "/public/export?pages=2").body())
                .isEqualToIgnoringNewLines("<p>Zu viele Anfragen – bitte warten.</p>");
        assertThat(refused(app, "/public/outage").body()).isEqualToIgnoringNewLines("<p>Back soon.</p>");
    }

    @OnBothStacks
    void theApplicationsResponderWins(String server) {
        try (App app = app(Responder.class).properties(OWN_FILES).server(server).start()) {
            app.get("/filtered");
            assertThat(app.get("/filtered", "Accept", BROWSER).body()).isEqualTo("slow down");
            assertThat(refused(app, "/public/outage").body()).contains("Back soon.");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            text/html                                  | true
            TEXT/HTML; charset=utf-8                   | true
            text/html, */*                             | true
            application/json;q=0.9, text/html          | true
            text/html, application/json                | false
            text/html;q=0.9, application/problem+json  | false
            text/html;q=0.5, */*                       | false
            text/html;q=0                              | false
            application/json, text/plain, */*          | false
            text/*                                     | false
            text/html;q=2                              | false
            text/html;charset=none                     | false
            text/html;q="                              | false
            text/htmlx                                 | false
                                                       | false
            """)
    void htmlMustBeNamedAndRankedFirst(String accept, boolean html) {
        assertThat(RefusalPage.isPreferredBy(accept)).isEqualTo(html);
    }

    @ParameterizedTest
    @CsvSource({
        "1, 1 second",
        "119, 119 seconds",
        "121, 3 minutes",
        "7200, 2 hours",
        "86400, 24 hours",
        "172801, 3 days"
    })
    void theWaitIsRoundedUp(String retryAfter, String words) {
        assertThat(RefusalPage.of(HttpStatus.TOO_MANY_REQUESTS, RefusalReason.USED_UP, retryAfter)
                        .message())
                .endsWith(" in " + words + ".");
    }
}
