package dev.ratelimit.spring.internal.servlet;

import java.util.List;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.function.support.RouterFunctionMapping;
import org.springframework.web.servlet.handler.AbstractUrlHandlerMapping;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;

/** Lists the path patterns of the application's Spring MVC handlers. */
public record HandlerPaths(Supplier<List<HandlerMapping>> mappings) {

    private static final Pattern PATH = Pattern.compile("/[^\\s()]*");

    public List<String> get() {
        return mappings.get().stream().flatMap(HandlerPaths::patternsOf).toList();
    }

    private static Stream<String> patternsOf(HandlerMapping mapping) {
        if (mapping instanceof RequestMappingInfoHandlerMapping methods) {
            return methods.getHandlerMethods().keySet().stream().flatMap(info -> info.getPatternValues().stream());
        }
        if (mapping instanceof AbstractUrlHandlerMapping urls) {
            return urls.getHandlerMap().keySet().stream();
        }
        if (mapping instanceof RouterFunctionMapping routes) {
            // A router function has no list of its paths, but it prints them.
            return PATH.matcher(String.valueOf(routes.getRouterFunction()))
                    .results()
                    .map(MatchResult::group);
        }
        return Stream.of();
    }
}
