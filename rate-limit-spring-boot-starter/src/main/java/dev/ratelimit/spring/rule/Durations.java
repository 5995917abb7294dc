package dev.ratelimit.spring.rule;

import java.time.Duration;
import org.springframework.boot.convert.DurationStyle;

/** Reads durations as Boot does, but without its guesses: Boot takes 60 as milliseconds and 1M as a minute. */
public final class Durations {

    private Durations() {}

    public static Duration parse(String place, String value) {
        String text = value.strip();
        if (text.matches("0*[1-9]\\d*")) {
            throw new Mistake(
                    place, "'" + text + "' has no unit", "Write " + text + "s for seconds, or use ms, m, h or d");
        }
        if (text.matches("\\d+M|(?i)P\\d+M")) {
            throw new Mistake(
                    place,
                    "'" + text + "' reads as months, which are not supported yet",
                    "Write 1m for a minute, or 30d");
        }
        try {
            return DurationStyle.detectAndParse(text);
        } catch (IllegalArgumentException e) {
            throw new Mistake(place, "'" + text + "' is not a duration", "Write it like 500ms, 1m, 1d or PT1H");
        }
    }
}
