package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.BiConsumer;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** The least that any limiting filter must do: read the address, update one map entry, and set the five headers. */
final class FloorFilter extends HttpFilter implements WebFilter {

    private final Floor counters = new Floor();

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        limit(request.getRemoteAddr(), response::setHeader);
        chain.doFilter(request, response);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        InetSocketAddress remote = requireNonNull(exchange.getRequest().getRemoteAddress());
        limit(remote.getAddress().getHostAddress(), exchange.getResponse().getHeaders()::set);
        return chain.filter(exchange);
    }

    /** The numbers mean nothing, but they change with each request and are as long as ours. */
    void limit(String address, BiConsumer<String, String> headers) {
        long state = counters.update(address);
        long remaining = 99_000 + (state & 511);
        long seconds = 31_000 + (state >> 9 & 511);
        headers.accept("X-RateLimit-Limit", "100000");
        headers.accept("X-RateLimit-Remaining", Long.toString(remaining));
        headers.accept("X-RateLimit-Reset", Long.toString(1_798_761_660 + seconds));
        headers.accept("RateLimit-Policy", "\"p\";q=100000;w=31536000");
        headers.accept("RateLimit", "\"p\";r=" + remaining + ";t=" + seconds + ";a=" + remaining + ";w=" + seconds);
    }
}
