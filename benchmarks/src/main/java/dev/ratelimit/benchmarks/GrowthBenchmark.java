package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.ThreadLocalRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.util.Assert;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;

/** Work whose cost should not follow its size. */
@SuppressWarnings("NullAway.Init")
public class GrowthBenchmark {

    private static final ServletContext CONTEXT = new MockServletContext();

    /** A log that is kept full: each decision finds one entry just expired. */
    @State(Scope.Benchmark)
    public static class FullLog {

        @Param("10000")
        public int size;

        private RateLimiter limiter;
        private long now;

        @Setup
        public void start() {
            Policy policy = Policy.builder("p")
                    .algorithm(Algorithm.SLIDING_WINDOW_LOG)
                    .limit(size)
                    .period(Duration.of(size, ChronoUnit.MICROS))
                    .build();
            limiter = RateLimiters.builder()
                    .policy(policy)
                    .timeSource(() -> now)
                    .build()
                    .get("p");
        }
    }

    /** The filter, with a policy for each of many paths. */
    @State(Scope.Benchmark)
    public static class ManyPaths {

        @Param("20")
        public int size;

        private Filter filter;

        @Setup
        public void start() {
            MockEnvironment environment = new MockEnvironment();
            for (int i = 0; i < size; i++) {
                String policy = "rate-limit.policies.p" + i;
                environment
                        .withProperty(policy + ".paths", "/api/r" + i + "/**")
                        .withProperty(policy + ".limit", Integer.toString(Contender.AMPLE))
                        .withProperty(policy + ".period", "365d");
            }
            AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
            context.setEnvironment(environment);
            context.setServletContext(CONTEXT);
            context.register(RateLimitAutoConfiguration.class);
            context.refresh();
            filter = requireNonNull(context.getBean("dev.ratelimit.filter", FilterRegistrationBean.class)
                    .getFilter());
        }
    }

    @Benchmark
    public void log(FullLog log) {
        log.now++;
        Assert.state(log.limiter.tryAcquire("k").allowed(), "The benchmark measured the wrong path");
    }

    @Benchmark
    public void paths(ManyPaths paths) throws IOException, ServletException {
        MockHttpServletRequest request = new MockHttpServletRequest(
                CONTEXT, "GET", "/api/r" + ThreadLocalRandom.current().nextInt(paths.size) + "/x");
        request.setServletPath(requireNonNull(request.getRequestURI()));
        MockHttpServletResponse response = new MockHttpServletResponse();
        paths.filter.doFilter(request, response, (passedRequest, passedResponse) -> {});
        Assert.state(response.containsHeader("RateLimit"), "The benchmark measured the wrong path");
    }
}
