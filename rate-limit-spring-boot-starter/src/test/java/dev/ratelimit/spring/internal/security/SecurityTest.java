package dev.ratelimit.spring.internal.security;

import static dev.ratelimit.spring.support.Secured.basic;
import static dev.ratelimit.spring.support.Secured.logIn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.OnServlet;
import dev.ratelimit.spring.support.OnWebFlux;
import dev.ratelimit.spring.support.Secured;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.security.Principal;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

class SecurityTest {

    @RestController
    static class Admin {
        @GetMapping("/admin")
        @PreAuthorize("hasRole('ADMIN')")
        @RateLimited(limit = 1, period = "1d", key = "global")
        Mono<String> admin() {
            return Mono.just("ok");
        }
    }

    private static App.Builder app(String store) {
        return App.with(Secured.class, Anything.class, Admin.class)
                .secured()
                .store(store)
                .properties("rate-limit.trusted-proxies=private");
    }

    @ParameterizedTest
    @CsvSource({"local, tomcat", "redis, tomcat", "redis, netty"})
    void wrongPasswordsAreLimitedByAddressAndByName(String store, String server) {
        try (App app = app(store)
                .policy("address", "paths=/**", "key=ip", "limit=2", "period=1d")
                .policy(
                        "name",
                        "paths=/login",
                        "key=param('username')",
                        "before-authentication=true",
                        "limit=2",
                        "period=1d")
                .server(server)
                .start()) {
            assertThat(app.statuses(3, "/api", basic("alice", "wrong"))).containsExactly(401, 401, 429);
            assertThat(Stream.of("a", "b", "c").map(name -> logIn(app, name, "wrong", "203.0.113.1")))
                    .containsExactly(302, 302, 429);
            if (server.equals("tomcat")) { // on WebFlux, param() reads only the query
                assertThat(Stream.of(2, 3, 4).map(host -> logIn(app, "bob", "wrong", "203.0.113." + host)))
                        .containsExactly(302, 302, 429);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"local, tomcat", "redis, tomcat", "redis, netty"})
    void aUserHasOneBudgetWhereverAndHoweverItSignsIn(String store, String server) {
        try (App app = app(store)
                .policy("api", "paths=/api, /public", "key=client", "when=!hasRole('ADMIN')", "limit=2", "period=1d")
                .server(server)
                .start()) {
            assertThat(app.get("/api", basic("alice", "secret", "X-Forwarded-For", "203.0.113.1"))
                            .status())
                    .isEqualTo(200);
            assertThat(app.statuses(
                            2, "/api", "Authorization", "Bearer alice.free.acme", "X-Forwarded-For", "203.0.113.2"))
                    .containsExactly(200, 429);
            assertThat(app.statuses(3, "/api", basic("203.0.113.1", "secret", "X-Forwarded-For", "203.0.113.1")))
                    .containsExactly(200, 200, 429);
            assertThat(app.statuses(3, "/public", "X-Forwarded-For", "203.0.113.1"))
                    .containsExactly(200, 200, 429);
            assertThat(app.statuses(3, "/api", basic("admin", "secret"))).containsOnly(200);
            assertThat(app.get("/api", "Authorization", "Bearer .nameless.acme", "X-Forwarded-For", "203.0.113.1")
                            .status())
                    .isEqualTo(429);

            assertThat(app.statuses(2, "/admin", basic("bob", "secret"))).containsOnly(403);
            assertThat(app.statuses(2, "/admin", basic("admin", "secret"))).containsExactly(200, 429);
        }
    }

    @OnBothStacks
    void anEarlierStageKeepsItsChargeAndRetryAfterCoversIt(String server) {
        try (App app = app("local")
                .policy("address", "paths=/**", "key=ip", "limit=2", "period=1h")
                .policy("user", "paths=/**", "key=client", "limit=1", "period=1m")
                .server(server)
                .start()) {
            app.get("/api", basic("alice", "secret"));
            App.Response refused = app.get("/api", basic("alice", "secret"));
            assertThat(refused.header("Retry-After")).isEqualTo("1800");
            assertThat(refused.header("RateLimit"))
                    .startsWith("\"address\";r=0;t=1800")
                    .contains("\"user\";r=0;t=60");
            assertThat(refused.body()).contains("[\"user\"]");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "cost=1 | cost=1 | key: it must be stated",
                "key=header('X-Key') | cost=1 | before-authentication: it must be stated",
                "key=client | before-authentication=true | needs the user",
                "key=ip | when=hasRole('ADMIN') | needs the user",
                "key=ip | plans.pro.limit=5 | needs the user",
                "key=request.remoteUser | before-authentication=true | needs the user"
            })
    void aPolicyThatWouldSilentlyNeverFireStopsTheStart(String first, String second, String message) {
        App.Builder builder = app("local")
                .properties("rate-limit.plan=principal?.claims['plan']", "logging.level.root=off")
                .policy("p", "paths=/**", "limit=1", "period=1m", first, second);
        assertThatThrownBy(builder::start)
                .rootCause()
                .isInstanceOf(InvalidRateLimitConfigurationException.class)
                .hasMessageContaining(message);
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aSecondIssuerIsWarnedOfOnceWithAKeyThatTellsItsUsersApart(CapturedOutput log) {
        String key = "principal != null ? principal.claims['iss'] + ' ' + authentication.name : null";
        try (App app = app("local")
                .policy("name", "paths=/name", "key=client", "limit=9", "period=1d")
                .policy("issuer", "paths=/issuer", "key=" + key, "limit=1", "period=1d")
                .start()) {
            assertThat(Stream.of("one", "two", "one"))
                    .map(issuer -> app.get("/issuer", "Authorization", "Bearer 42.free." + issuer)
                            .status())
                    .containsExactly(200, 200, 429);
            app.statuses(2, "/name", "Authorization", "Bearer 42.free.one");
            assertThat(log.getAll()).doesNotContain("issuers");

            app.statuses(2, "/name", "Authorization", "Bearer 42.free.two");
            assertThat(log.getAll()).containsOnlyOnce("issuers").contains(key);
        }
    }

    static class OwnAuthentication {
        @Bean
        @OnWebFlux
        @Order(10)
        WebFilter reactiveAuthentication() {
            return (exchange, chain) -> chain.filter(exchange.mutate()
                    .principal(
                            Mono.just(() -> exchange.getRequest().getHeaders().getFirst("User")))
                    .build());
        }

        @Bean
        @OnServlet
        FilterRegistrationBean<Filter> authentication() {
            FilterRegistrationBean<Filter> registration =
                    new FilterRegistrationBean<>((request, response, chain) -> chain.doFilter(
                            new HttpServletRequestWrapper((HttpServletRequest) request) {
                                @Override
                                public Principal getUserPrincipal() {
                                    return () -> getHeader("User");
                                }
                            },
                            response));
            registration.setOrder(10);
            return registration;
        }
    }

    @OnBothStacks
    void filterOrderPutsTheFilterAfterTheApplicationsOwnAuthentication(String server) {
        try (App app = App.with(OwnAuthentication.class, Anything.class)
                .properties("rate-limit.filter-order=11")
                .policy("p", "paths=/**", "limit=1", "period=1m")
                .server(server)
                .start()) {
            assertThat(Stream.of("alice", "bob", "alice")
                            .map(user -> app.get("/", "User", user).status()))
                    .containsExactly(200, 200, 429);
        }
    }
}
