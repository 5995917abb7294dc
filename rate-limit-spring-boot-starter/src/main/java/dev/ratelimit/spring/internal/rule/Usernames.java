package dev.ratelimit.spring.internal.rule;

import java.text.Normalizer;
import java.util.Locale;

/** Gives all the spellings that a user store might accept for one name the same key, in every locale. */
final class Usernames {

    private Usernames() {}

    static String fold(String name) {
        // Going through upper case joins letters such as ß and ss. A Turkish İ leaves a combining dot behind.
        String folded = normalised(name)
                .toLowerCase(Locale.ROOT)
                .toUpperCase(Locale.ROOT)
                .toLowerCase(Locale.ROOT)
                .replace("i\u0307", "i");
        return normalised(folded).trim().strip();
    }

    private static String normalised(String text) {
        return Normalizer.normalize(text, Normalizer.Form.NFKC);
    }
}
