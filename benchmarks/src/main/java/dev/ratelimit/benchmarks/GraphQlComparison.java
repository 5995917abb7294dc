package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.SpringContenders.NONE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.graphql.execution.DefaultExecutionGraphQlService;
import org.springframework.graphql.execution.GraphQlSource;
import org.springframework.graphql.server.WebGraphQlHandler;
import org.springframework.graphql.server.WebGraphQlInterceptor;
import org.springframework.graphql.server.WebGraphQlRequest;
import org.springframework.graphql.server.WebGraphQlResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;

/** What a GraphQL policy adds to parsing, validating and running a query, without a server and without JSON. */
final class GraphQlComparison {

    private static final int CLIENTS = 100;
    private static final URI ENDPOINT = URI.create("/graphql");

    private GraphQlComparison() {}

    static void queries() throws IOException {
        for (int fields : List.of(10, 1000)) {
            try (Contest contest = new Contest(new Schedule(3, 7, 3, 0.5, 4))) {
                contest.measure(
                                "GraphQL query of %,d fields, %d clients".formatted(fields, CLIENTS),
                                List.of(NONE, Floor.NAME, OURS),
                                name -> Load.inProcess(contender(name, fields), CLIENTS))
                        .addedRatio(Metric.TIME, OURS, Floor.NAME, NONE)
                        .ratiosTo(Metric.TIME, NONE)
                        .added(Metric.BYTES, OURS, NONE);
            }
        }
    }

    private static Contender contender(String name, int fields) {
        MockServletContext servletContext = new MockServletContext();
        AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
        context.setServletContext(servletContext);
        context.register(Server.class);
        if (name.equals(OURS)) {
            context.getEnvironment()
                    .merge(new MockEnvironment()
                            .withProperty("rate-limit.policies.p.graphql", "true")
                            .withProperty("rate-limit.policies.p.limit", Integer.toString(Contender.limitFor(CLIENTS)))
                            .withProperty("rate-limit.policies.p.period", "365d"));
            context.register(RateLimitAutoConfiguration.class);
        }
        context.refresh();
        WebGraphQlHandler handler = context.getBean(WebGraphQlHandler.class);
        Map<String, Object> body = Map.of(
                "query",
                IntStream.range(0, fields).mapToObj(i -> "a" + i + ": hello").collect(joining(" ", "{ ", " }")));
        FloorFilter floor = new FloorFilter();
        return new Contender(
                key -> {
                    MockHttpServletRequest request = new MockHttpServletRequest(servletContext, "POST", "/graphql");
                    request.setRemoteAddr(Contender.address(key));
                    MockHttpServletResponse response = new MockHttpServletResponse();
                    RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(request, response));
                    if (name.equals(Floor.NAME)) {
                        floor.limit(request.getRemoteAddr(), response::setHeader);
                    }
                    WebGraphQlResponse result = requireNonNull(handler.handleRequest(new WebGraphQlRequest(
                                    ENDPOINT, new HttpHeaders(), null, null, Map.of(), body, "1", null))
                            .block());
                    return result.getErrors().isEmpty()
                            && response.containsHeader("X-RateLimit-Remaining") != name.equals(NONE);
                },
                context);
    }

    static class Server {

        @Bean
        GraphQlSource source() {
            return GraphQlSource.schemaResourceBuilder()
                    .schemaResources(new ByteArrayResource("type Query { hello: String }".getBytes(UTF_8)))
                    .configureRuntimeWiring(
                            wiring -> wiring.type("Query", query -> query.dataFetcher("hello", field -> "Hello")))
                    .build();
        }

        @Bean
        WebGraphQlHandler handler(GraphQlSource source, ObjectProvider<WebGraphQlInterceptor> interceptors) {
            return WebGraphQlHandler.builder(new DefaultExecutionGraphQlService(source))
                    .interceptors(interceptors.orderedStream().toList())
                    .build();
        }
    }
}
