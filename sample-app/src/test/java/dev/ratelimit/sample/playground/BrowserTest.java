package dev.ratelimit.sample.playground;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.RateLimiters;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WindowType;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Bean;

/** Drives the home page, and leaves screenshots in target/. The manual's is playground-1200-light.png. */
@Tag("browser")
@ExtendWith(OutputCaptureExtension.class)
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class BrowserTest {

    private static final String BUSIEST = "[data-total=busiest]";
    private static final String[] BUSIEST_BY_DEFAULT = {"20", "10", "11", "13", "10"};
    private static final String FIRST_TOTALS = ".timeline:first-child dd";
    private static final String STATUSES = "#calls .status";

    private static final ManualTimeSource time = new ManualTimeSource(Instant.parse("2027-01-01T00:00:00Z"));

    /** Handles the next request, so that a test can delay or replace its answer. */
    private static final AtomicReference<Filter> nextRequest = new AtomicReference<>();

    private static Browser browser;

    private final CompletableFuture<Void> released = new CompletableFuture<>();

    private String home;

    @TestConfiguration
    static class Server {

        @Bean
        ManualTimeSource time() {
            return time;
        }

        @Bean
        Filter nextRequestFilter() {
            return (request, response, chain) -> {
                Filter filter = nextRequest.getAndSet(null);
                if (filter == null) {
                    chain.doFilter(request, response);
                } else {
                    filter.doFilter(request, response, chain);
                }
            };
        }
    }

    @BeforeAll
    static void start() {
        browser = new Browser();
    }

    @AfterAll
    static void quit() {
        browser.quit();
    }

    @BeforeEach
    void open(@LocalServerPort int port, @Autowired RateLimiters limiters) {
        limiters.resetAll();
        time.advance(Duration.ofHours(1));
        browser.emulate(1200, 1080, "light");
        home = "http://127.0.0.1:" + port;
        browser.get(home);
        browser.awaitTexts(BUSIEST, BUSIEST_BY_DEFAULT);
        browser.awaitTexts(".flood", charts -> charts.hasSize(2));
    }

    @AfterEach
    void restoreTheServer() {
        released.complete(null);
        nextRequest.set(null);
        browser.block();
    }

    @Test
    void theSampleStartsWithoutAWarningAboutItsLimits(CapturedOutput log) {
        assertThat(log).contains("Started BrowserTest").doesNotContainPattern("WARN.*monthly");
    }

    @Nested
    class Timelines {

        @Test
        void theKeyboardChangesThem() {
            browser.press(Keys.TAB, Keys.ARROW_DOWN);
            browser.awaitTexts(FIRST_TOTALS, "30", "0", "15", "10");
            browser.press(Keys.TAB, "4", Keys.ENTER);
            browser.awaitTexts(FIRST_TOTALS, "12", "0", "6", "4");
            assertThat(browser.texts(".timeline:first-child circle")).hasSize(12);
            browser.awaitTexts("#message", "18 requests against a limit of 4 in 10 s, with a burst of 10.");
        }

        @Test
        void theyMatchTheFormAfterBack() {
            browser.press(Keys.TAB, Keys.ARROW_DOWN, Keys.TAB, "4");
            browser.get("about:blank");
            browser.navigate().back();
            browser.awaitTexts(FIRST_TOTALS, "12", "0", "6", "4");
            assertThat(browser.find("[name=limit]").getDomProperty("value")).isEqualTo("4");
        }

        @Test
        void wrongSettingsHideThemAndNameTheField() {
            for (String wrong : new String[] {"31", "0", "2.5"}) {
                browser.type("limit", wrong);
                awaitProblem("The limit must be a whole number from 1 to 30.");
                browser.type("limit", "10");
                browser.awaitTexts(BUSIEST, BUSIEST_BY_DEFAULT);
            }
            browser.type("burst", Keys.BACK_SPACE);
            browser.find("select").sendKeys(Keys.ARROW_DOWN);
            awaitProblem("The burst must be a whole number from 1 to 30.");
        }

        @Test
        void aPendingRefreshShowsAndItsLateAnswerIsIgnored() {
            holdNextRequest();
            browser.type("limit", "4");
            browser.awaitTexts("#message", "Updating…");
            assertThat(browser.find(".timeline svg").getCssValue("opacity")).isNotEqualTo("1");
            browser.press("4");
            released.complete(null);
            browser.executeAsyncScript("""
                    new PerformanceObserver(list => list.getEntries().some(entry => entry.name.includes("limit=4&"))
                        && setTimeout(arguments[0], 100)).observe({ type: "resource", buffered: true })""");
            awaitProblem("The limit must be a whole number from 1 to 30.");
        }

        @Test
        void aWholeNumberMayBeSpelledInAnyWay() {
            for (String ten : new String[] {"10.0", "1e1", "010"}) {
                browser.type("limit", ten);
                browser.type("burst", ten);
                browser.awaitTexts("#message", "35 requests against a limit of 10 in 10 s, with a burst of 10.");
                browser.awaitTexts(BUSIEST, BUSIEST_BY_DEFAULT);
            }
        }

        @Test
        void anErrorIsToldApartFromNoAnswerAndCanBeRetried() {
            answerNextRequest(400, null);
            browser.press(Keys.TAB, Keys.ARROW_DOWN);
            awaitProblem("The server answered with status 400.");
            browser.block("*/playground?*");
            browser.find("#again").click();
            awaitProblem("The server did not answer.");
            browser.block();
            browser.find("#again").click();
            browser.awaitTexts(FIRST_TOTALS, "30", "0", "15", "10");
            assertThat(browser.texts("#again")).isEmpty();
        }

        private void awaitProblem(String message) {
            browser.awaitTexts("#message", message);
            assertThat(browser.texts(".timeline circle, .timeline dd")).isEmpty();
        }
    }

    @Nested
    class Shedding {

        @Test
        void politeClientsAreAnsweredOnlyWithIt() {
            browser.awaitTexts(".flood h3", "Without shedding", "With shedding");
            List<Integer> percents = browser.texts(".flood b").stream()
                    .map(text -> Integer.valueOf(text.replace("%", "")))
                    .toList();
            assertThat(percents.get(0)).as("polite clients, without").isLessThan(10);
            assertThat(percents.get(2)).as("polite clients, with").isGreaterThan(90);
            assertThat(percents.get(3)).as("the flooder, with").isLessThan(25);
            assertThat(browser.texts(".flood:first-child rect.shed")).isEmpty();
            assertThat(browser.texts(".flood:last-child [data-clients=flooder] rect.shed"))
                    .hasSizeBetween(18, 20);
        }

        @Test
        void aScreenReaderGetsTheNumbers() {
            assertThat(browser.find(".flood svg").getAccessibleName())
                    .matches(
                            "Before the flood: \\d+ answered, 0 late, 0 shed. During .* After the flood: 0 answered.*");
        }

        @Test
        void itsChartsAndTheTimelinesFailApart() {
            browser.type("limit", "31");
            browser.awaitTexts(".timeline svg");
            browser.awaitTexts(".flood svg", charts -> charts.hasSize(4));
            browser.block("*/playground/shedding");
            browser.get(home);
            browser.awaitTexts("#floods", "The server did not answer. Reload the page to try again.");
            browser.awaitTexts(BUSIEST, BUSIEST_BY_DEFAULT);
        }
    }

    @Nested
    class LiveCalls {

        @Test
        void lateAnswersLeaveARefusalInPlace() {
            call("/api/notify", 5);
            browser.awaitTexts(STATUSES, statuses -> statuses.hasSize(5).contains("429", "…"));
            browser.awaitTexts(
                    STATUSES, statuses -> statuses.containsExactlyInAnyOrder("429", "200", "200", "200", "200"));
            assertThat(browser.texts("#calls .outcome"))
                    .filteredOn(text -> text.startsWith("Refused"))
                    .hasSize(1);
        }

        @Test
        void aCountdownOutlastsOtherCalls() {
            useUp("/api/export", 2, "200");
            browser.awaitTexts(
                    "#calls pre",
                    headers -> headers.singleElement()
                            .asString()
                            .contains("retry-after: 60", "x-ratelimit-remaining: 4", "\"api\""));
            call("/api/search", 9);
            browser.awaitTexts(STATUSES, statuses -> statuses.startsWith("200").doesNotContain("…"));
            call("/api/search", 1);
            browser.awaitTexts(STATUSES, statuses -> statuses.isEqualTo(Collections.nCopies(8, "200")));
            String timer = result("/api/export");
            String first = browser.texts(timer).get(0);
            assertThat(first).matches("Retry in \\d+ s");
            browser.awaitTexts(
                    timer,
                    timers -> timers.singleElement()
                            .asString()
                            .startsWith("Retry in")
                            .isNotEqualTo(first));
        }

        @Test
        void anAdmittedCallEndsTheCountdown() {
            useUp("/api/report", 3, "200");
            browser.awaitTexts(
                    result("/api/report"),
                    texts -> texts.singleElement().asString().endsWith("days"));
            time.advance(Duration.ofDays(31));
            call("/api/report", 1);
            browser.awaitTexts(result("/api/report"), "Admitted, 2 left");
            assertThat(browser.find(".live").getText()).doesNotContain("Retry");
        }

        @Test
        void onlyTheButtonSaysRetryNowAndOnlyUntilItIsPressed() {
            answerNextRequest(429, Duration.ofSeconds(1));
            call("/api/hello", 1);
            browser.awaitTexts(result("/api/hello"), "Retry now");
            assertThat(browser.find("#calls").getText()).doesNotContain("Retry");
            call("/api/hello", 1);
            browser.awaitTexts(result("/api/hello"), "Admitted, 4 left");
        }

        @Test
        void aRefusedStreamWaitsForAnotherToEnd() {
            browser.emulate(360, 640, "light");
            useUp("/api/stream", 2, "200");
            browser.awaitTexts(result("/api/stream"), "Retry when a stream ends");
            assertThat(browser.find("[data-stream]").getSize().height)
                    .as("the words fit in the button")
                    .isEqualTo(browser.find("[data-path='/api/hello']").getSize().height);
            browser.awaitTexts(result("/api/stream"), "Retry now");
            call("/api/stream", 1);
            browser.awaitTexts(STATUSES, "200", "429", "200", "200");
        }

        @Test
        void anOpenStreamSaysSoAndTheNoteFitsItsHeaders() {
            call("/api/stream", 1);
            browser.awaitTexts("#calls .outcome", "Streaming");
            assertThat(browser.find("#calls pre").getText()).contains("x-ratelimit-limit: 100");
            assertThat(browser.find("main").getText()).contains("For an admitted stream, that is always api.");
        }

        @Test
        void aPhoneShowsEachPressWithoutScrolling() {
            browser.emulate(360, 640, "light");
            browser.executeScript("arguments[0].scrollIntoView(false)", browser.find("[data-path^='/api/search']"));
            for (String answer : new String[] {"Admitted, 4 left", "Admitted, 3 left"}) {
                browser.find("[data-path='/api/hello']").click();
                await().untilAsserted(() -> assertThat(browser.textOnScreen()).contains(answer));
            }
        }

        @Test
        void aFailedCallIsRefunded() {
            for (int i = 0; i < 4; i++) {
                call("/api/sms?to=unreachable", 1);
                browser.awaitTexts(result("/api/sms"), "", "Failed, refunded");
            }
            call("/api/sms?to=ann", 1);
            browser.awaitTexts(result("/api/sms"), "Admitted, 2 left", "");
        }

        @Test
        void aCallStaysListedUntilItsBodyEnds() {
            nextRequest.set((request, response, chain) -> {
                response.setContentType("text/event-stream");
                response.flushBuffer();
                released.join();
            });
            call("/api/hello", 1);
            browser.awaitTexts(STATUSES, "200");
            call("/api/search", 8);
            browser.awaitTexts("#calls .pending .request", "GET /api/hello");
            released.complete(null);
            browser.awaitTexts("#calls .pending");
        }

        @Test
        void aLongWaitAndNoAnswerAreSaidPlainly() {
            answerNextRequest(429, Duration.ofDays(30));
            call("/api/hello", 1);
            browser.awaitTexts(result("/api/hello"), "Retry in 30 days");
            browser.block("*/api/*");
            call("/api/hello", 1);
            browser.awaitTexts(
                    "#calls li:first-child .outcome",
                    texts -> texts.singleElement().asString().startsWith("No answer"));
        }
    }

    @Nested
    class RefusalPages {

        @Test
        void aConcurrencyLimitPromisesNoTime() {
            call("/api/stream", 2);
            browser.awaitTexts(STATUSES, "200", "200");
            browser.switchTo().newWindow(WindowType.TAB).get(home + "/api/stream");
            String page = browser.find("p").getText();
            browser.close();
            browser.switchTo().window(browser.getWindowHandles().iterator().next());
            assertThat(page)
                    .isEqualTo("Too many requests are running at once. Please try again when one of them has ended.");
        }

        @Test
        void aNegativeCostIsNotCalledTooHigh() {
            browser.get(home + "/api/export?pages=-1");
            assertThat(browser.find("p").getText()).contains("invalid cost, such as a negative amount");
        }
    }

    @Nested
    class Appearance {

        @Test
        void thePageExplainsWhatWouldSurprise() {
            assertThat(browser.find("main").getText())
                    .contains(
                            "wait over 10 s",
                            "traffic grows with the limit",
                            "red total is over the limit",
                            "gets 502, and is refunded",
                            "policy api also applies");
            assertThat(browser.texts("dd.over")).containsExactly("20", "11", "13");
        }

        @ParameterizedTest
        @CsvSource({"1200, 1280, light", "1200, 1920, dark", "360, 3600, light", "360, 3600, dark"})
        void itFitsTheScreenAndFollowsItsTheme(long width, int height, String theme) throws IOException {
            browser.emulate((int) width, height, theme);
            assertThat(brightness("body", "background-color") < brightness("h1", "color"))
                    .as("light text on a dark page")
                    .isEqualTo(theme.equals("dark"));
            for (int chart = 1; chart <= 5; chart++) {
                assertThat(browser.texts(".timeline:nth-child(" + chart + ") svg text"))
                        .containsExactly("0 s", "10 s", "20 s", "30 s", "40 s");
            }
            useUp("/api/export", 2, "200");
            call("/api/hello", 1);
            browser.awaitTexts(result("/api/hello"), "Admitted, 4 left");
            assertThat(browser.executeScript("return document.documentElement.scrollWidth"))
                    .isEqualTo(width);
            browser.executeScript("scrollTo(0, 0)");
            browser.screenshot("playground-" + width + "-" + theme);
        }

        /** The green part of a colour such as "rgba(1, 2, 3, 1)". */
        private int brightness(String selector, String property) {
            return Integer.parseInt(browser.find(selector).getCssValue(property).split(", ", -1)[1]);
        }
    }

    /** Where a button says what became of its last press. */
    private static String result(String path) {
        return "[data-path^='" + path + "'] .result";
    }

    private void call(String path, int times) {
        browser.find("[data-path^='" + path + "']")
                .sendKeys(Keys.ENTER.toString().repeat(times));
    }

    /** Makes the calls that the limit admits, and then one that it refuses. */
    private void useUp(String path, int admitted, String status) {
        call(path, admitted);
        browser.awaitTexts(STATUSES, statuses -> statuses.isEqualTo(Collections.nCopies(admitted, status)));
        call(path, 1);
        browser.awaitTexts(STATUSES, statuses -> statuses.startsWith("429"));
    }

    private void holdNextRequest() {
        nextRequest.set((request, response, chain) -> {
            released.join();
            chain.doFilter(request, response);
        });
    }

    private void answerNextRequest(int status, Duration retryAfter) {
        nextRequest.set((request, response, chain) -> {
            HttpServletResponse http = (HttpServletResponse) response;
            http.setStatus(status);
            if (retryAfter != null) {
                http.setHeader("Retry-After", String.valueOf(retryAfter.toSeconds()));
            }
        });
    }
}
