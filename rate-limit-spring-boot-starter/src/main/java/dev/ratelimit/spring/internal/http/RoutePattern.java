package dev.ratelimit.spring.internal.http;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * A path pattern, split where its first wildcard or variable begins.
 *
 * @param start the literal segments at its start
 * @param rest what follows those, with its slash
 */
public record RoutePattern(PathPattern parsed, String start, String rest, boolean ignoreCase) {

    private static final Pattern LITERAL_SEGMENTS = Pattern.compile("(?:/[^/*?{]+(?=/|$))*");

    /** Throws {@link org.springframework.web.util.pattern.PatternParseException} if the text is no pattern. */
    public static RoutePattern parse(String text, PathPatternParser parser) {
        String full = parser.initFullPathPattern(text);
        Matcher literal = LITERAL_SEGMENTS.matcher(full);
        int split = literal.lookingAt() ? literal.end() : 0;
        return new RoutePattern(
                parser.parse(full), full.substring(0, split), full.substring(split), !parser.isCaseSensitive());
    }

    /** Whether it is a fixed path, such as /login, or everything below one. */
    boolean isLiteral() {
        return rest.isEmpty() || rest.equals("/**");
    }

    /** A faster match, for a literal pattern and a plain path. */
    boolean matchesLiterally(String path) {
        return path.regionMatches(ignoreCase, 0, start, 0, start.length())
                && (path.length() == start.length() || (!rest.isEmpty() && path.charAt(start.length()) == '/'));
    }
}
