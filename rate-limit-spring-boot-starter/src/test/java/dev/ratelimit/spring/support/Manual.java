package dev.ratelimit.spring.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Lets tests run the examples of the manual as they are printed. */
public final class Manual {

    private Manual() {}

    /** An application with the first block of YAML after a text on a page. */
    public static App.Builder example(String page, String after, Class<?>... beans) throws IOException {
        return App.with(beans).yaml(yaml(page, after));
    }

    public static String yaml(String page, String after) throws IOException {
        return between(page, after, "```yaml", "```");
    }

    /** The body of the first curl command after a text on a page. */
    public static String requestBody(String page, String after) throws IOException {
        return between(page, after, "-d '", "'");
    }

    private static String between(String page, String after, String opening, String closing) throws IOException {
        String text = Files.readString(Path.of("../docs", page));
        assertThat(text).contains(after);
        int start = text.indexOf(opening, text.indexOf(after)) + opening.length();
        return text.substring(start, text.indexOf(closing, start));
    }
}
