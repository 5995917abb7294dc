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
        String text = Files.readString(Path.of("../docs", page));
        assertThat(text).contains(after);
        int start = text.indexOf("```yaml", text.indexOf(after)) + "```yaml".length();
        return App.with(beans).yaml(text.substring(start, text.indexOf("```", start)));
    }
}
