package dev.ratelimit.sample.playground;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.assertj.core.api.ListAssert;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** A headless Chromium from the PATH, with the few actions that the tests need. */
final class Browser extends ChromeDriver {

    Browser() {
        super(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options());
    }

    WebElement find(String selector) {
        return findElement(By.cssSelector(selector));
    }

    void press(CharSequence... keys) {
        Stream.of(keys).forEach(key -> switchTo().activeElement().sendKeys(key));
    }

    /** Replaces the text of a field, as a person would. */
    void type(String field, CharSequence text) {
        find("[name=" + field + "]").sendKeys(Keys.END, Keys.chord(Keys.SHIFT, Keys.HOME), text);
    }

    /** The texts of the visible matches, all read at one moment. */
    @SuppressWarnings("unchecked")
    List<String> texts(String selector) {
        return (List<String>) executeScript("""
                return [...document.querySelectorAll(arguments[0])]
                    .filter(element => element.checkVisibility({ visibilityProperty: true }))
                    .map(element => element.innerText ?? element.textContent)""", selector);
    }

    void awaitTexts(String selector, String... expected) {
        awaitTexts(selector, texts -> texts.containsExactly(expected));
    }

    void awaitTexts(String selector, Consumer<ListAssert<String>> check) {
        await().pollInterval(Duration.ofMillis(30)).untilAsserted(() -> check.accept(assertThat(texts(selector))));
    }

    /** The text that can be read without scrolling. */
    String textOnScreen() {
        return (String) executeScript("""
                return [...document.querySelectorAll("main *")]
                    .filter(element => element.children.length === 0)
                    .filter(element => {
                        const box = element.getBoundingClientRect();
                        return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
                    })
                    .map(element => element.textContent).join("\\n")""");
    }

    void emulate(int width, int height, String colorScheme) {
        executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", true));
        executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colorScheme))));
    }

    void block(String... urlPatterns) {
        executeCdpCommand("Network.enable", Map.of());
        executeCdpCommand("Network.setBlockedURLs", Map.of("urls", List.of(urlPatterns)));
    }

    void screenshot(String name) throws IOException {
        Files.write(Path.of("target", name + ".png"), getScreenshotAs(OutputType.BYTES));
    }

    private static ChromeOptions options() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-quic",
                        // Back then loads the page again and restores the form, which is the harder case.
                        "--disable-back-forward-cache");
        return System.getProperty("user.name").equals("root") ? options.addArguments("--no-sandbox") : options;
    }

    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(directory -> new File(directory, program))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("This test needs " + program + " on the PATH"));
    }
}
