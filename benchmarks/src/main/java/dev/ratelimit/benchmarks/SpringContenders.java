package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.springframework.boot.web.context.reactive.AnnotationConfigReactiveWebApplicationContext;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.AnnotationConfigRegistry;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.http.server.reactive.MockServerHttpResponse;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.util.Assert;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;

/** Our filters and the annotation, called in this process on Spring's mock requests, with the local store. */
final class SpringContenders {
    /** The same work with no limiter, which shows what the mocks cost. */
    static final String NONE = "no limiter";

    private static final String HEADER = "X-RateLimit-Remaining";

    private SpringContenders() {}

    /** Each of the paths has that many policies, and a request goes to a random one. */
    static Contender servlet(String name, int paths, int policies, int keys) {
        ServletContext servletContext = new MockServletContext();
        AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
        context.setServletContext(servletContext);
        start(context, paths, policies, keys);
        Filter filter = switch (name) {
            case NONE -> (request, response, chain) -> chain.doFilter(request, response);
            case Floor.NAME -> new FloorFilter();
            default ->
                requireNonNull(context.getBean("dev.ratelimit.filter", FilterRegistrationBean.class)
                        .getFilter());
        };
        boolean limited = !name.equals(NONE);
        List<String> uris = IntStream.range(0, paths)
                .mapToObj(path -> "/api/r" + path + "/x")
                .toList();
        return new Contender(
                key -> {
                    String uri = uris.get(ThreadLocalRandom.current().nextInt(paths));
                    MockHttpServletRequest request = new MockHttpServletRequest(servletContext, "GET", uri);
                    request.setServletPath(uri);
                    request.setRemoteAddr(Contender.address(key));
                    MockHttpServletResponse response = new MockHttpServletResponse();
                    try {
                        filter.doFilter(request, response, (passed, answer) -> response.setStatus(204));
                    } catch (IOException | ServletException e) {
                        throw new IllegalStateException(e);
                    }
                    return response.getStatus() == 204 && response.containsHeader(HEADER) == limited;
                },
                expecting(limited && !name.equals(Floor.NAME) ? keys * policies : 0, context));
    }

    static Contender webFlux(String name, int keys) {
        AnnotationConfigReactiveWebApplicationContext context = new AnnotationConfigReactiveWebApplicationContext();
        start(context, 1, 1, keys);
        boolean limited = !name.equals(NONE);
        WebHttpHandlerBuilder builder = WebHttpHandlerBuilder.webHandler(exchange -> {
            exchange.getResponse().setStatusCode(HttpStatus.NO_CONTENT);
            return Mono.empty();
        });
        boolean ours = limited && !name.equals(Floor.NAME);
        if (name.equals(Floor.NAME)) {
            builder.filter(new FloorFilter());
        } else if (ours) {
            builder.httpHandlerDecorator(context.getBean(HttpHandlerDecoratorFactory.class))
                    .filter(context.getBean("dev.ratelimit.filter", WebFilter.class));
        }
        HttpHandler handler = builder.build();
        return new Contender(
                key -> {
                    MockServerHttpRequest request = MockServerHttpRequest.get("/api/r0/x")
                            .remoteAddress(new InetSocketAddress(Contender.address(key), 4711))
                            .build();
                    MockServerHttpResponse response = new MockServerHttpResponse();
                    handler.handle(request, response).block();
                    return HttpStatus.NO_CONTENT.equals(response.getStatusCode())
                            && response.getHeaders().containsHeader(HEADER) == limited;
                },
                expecting(ours ? keys : 0, context));
    }

    static Contender mono(String name, int keys) {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.register(Service.class);
        start(context, 0, 0, keys);
        boolean limited = !name.equals(NONE);
        Service service = limited ? context.getBean(Service.class) : new Service();
        return new Contender(key -> key.equals(service.echo(key).block()), expecting(limited ? keys : 0, context));
    }

    /** Checks at the end that the limiter has kept the clients and the policies apart. */
    static AutoCloseable expecting(int counters, ConfigurableApplicationContext context) {
        return () -> {
            Assert.state(context.getBean(RateLimiters.class).status().keys() >= counters, "There are too few counters");
            context.close();
        };
    }

    static class Service {
        @RateLimited(limitString = "${limit}", period = "365d", key = "#key")
        public Mono<String> echo(String key) {
            return Mono.just(key);
        }
    }

    static <C extends ConfigurableApplicationContext & AnnotationConfigRegistry> void start(
            C context, int paths, int policies, int keys) {
        String limit = Integer.toString(Contender.limitFor(keys));
        MockEnvironment environment = new MockEnvironment().withProperty("limit", limit);
        for (int i = 0; i < paths * policies; i++) {
            String policy = "rate-limit.policies.p" + i;
            environment
                    .withProperty(policy + ".paths", "/api/r" + i % paths + "/**")
                    .withProperty(policy + ".limit", limit)
                    .withProperty(policy + ".period", "365d");
        }
        context.getEnvironment().merge(environment);
        context.register(RateLimitAutoConfiguration.class);
        context.refresh();
    }
}
