package dev.ratelimit.sample.playground;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;

/** Drives the home page by keyboard, and leaves screenshots in target/. */
@Tag("browser")
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class BrowserTest {

    private ChromeDriver browser;

    @BeforeEach
    void open(@LocalServerPort int port) {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-quic");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        browser = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
        resize(1200, 1080);
        browser.get("http://127.0.0.1:" + port);
        awaitTexts("[data-total=busiest]", "20", "10", "11", "13", "10");
    }

    @AfterEach
    void close() {
        browser.quit();
    }

    @Test
    void theKeyboardChangesTheTimelines() {
        press(Keys.TAB, Keys.ARROW_DOWN);
        awaitTexts("section:first-child dd", "30", "0", "15", "10");
        press(Keys.TAB, "4");
        awaitTexts("section:first-child dd", "12", "0", "6", "4");
        assertThat(browser.findElements(By.cssSelector("section:first-child circle")))
                .hasSize(12);
        press("4");
        awaitTexts("#problem", "The limit and the burst must be whole numbers from 1 to 30.");
    }

    @Test
    void aRefusalShowsItsHeadersAndCountsDown() throws IOException {
        press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.TAB);
        await().until(() -> {
            press(Keys.ENTER);
            return texts("#status").get(0).startsWith("429");
        });
        assertThat(texts("#headers").get(0)).contains("retry-after: ", "x-ratelimit-remaining: 0");
        String first = texts("#countdown").get(0);
        assertThat(first).matches("Retry in \\d+ s");
        screenshot("playground.png");
        await().until(() -> !texts("#countdown").contains(first));
    }

    @Test
    void aNarrowScreenNeedsNoSidewaysScrolling() throws IOException {
        resize(360, 1500);
        assertThat(browser.executeScript("return document.documentElement.scrollWidth"))
                .isEqualTo(360L);
        screenshot("playground-narrow.png");
    }

    private void press(CharSequence... keys) {
        Stream.of(keys).forEach(key -> browser.switchTo().activeElement().sendKeys(key));
    }

    private List<String> texts(String selector) {
        return browser.findElements(By.cssSelector(selector)).stream()
                .map(WebElement::getText)
                .toList();
    }

    private void awaitTexts(String selector, String... expected) {
        await().ignoreExceptions()
                .untilAsserted(() -> assertThat(texts(selector)).containsExactly(expected));
    }

    private void resize(int width, int height) {
        browser.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", true));
    }

    private void screenshot(String name) throws IOException {
        Files.write(Path.of("target", name), browser.getScreenshotAs(OutputType.BYTES));
    }

    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(directory -> new File(directory, program))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("This test needs " + program + " on the PATH"));
    }
}
