package dev.ratelimit.spring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.catalina.Valve;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.tomcat.TomcatWebServer;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.messaging.support.InterceptableChannel;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.ProviderManager;
import org.springframework.security.authentication.dao.DaoAuthenticationProvider;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.servlet.handler.AbstractHandlerMapping;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.socket.config.annotation.EnableWebSocket;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketConfigurer;
import org.springframework.web.socket.config.annotation.WebSocketHandlerRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import org.springframework.web.socket.handler.TextWebSocketHandler;
import org.springframework.web.socket.server.support.WebSocketHandlerMapping;
import org.springframework.web.socket.server.support.WebSocketHttpRequestHandler;

/** Compares an application's beans and hooks with and without the starter. */
@SuppressWarnings("removal") // applications still use RestTemplate
class GoodGuestTest {

    @EnableAsync
    @EnableWebSocket
    @EnableWebSocketMessageBroker
    static class Host implements WebSocketConfigurer, WebSocketMessageBrokerConfigurer {

        @Autowired
        ApplicationContext context;

        @Override
        public void registerWebSocketHandlers(WebSocketHandlerRegistry registry) {
            registry.addHandler(new TextWebSocketHandler(), "/plain");
        }

        @Override
        public void registerStompEndpoints(StompEndpointRegistry registry) {
            registry.addEndpoint("/stomp");
        }

        @Bean
        AuthenticationManager manager() {
            return new ProviderManager(new DaoAuthenticationProvider(name -> null));
        }

        @Bean
        RestTemplate template() {
            return new RestTemplate();
        }

        @Bean
        RestClient.Builder client() {
            return RestClient.builder();
        }

        @Bean
        Jobs jobs() {
            return new Jobs();
        }
    }

    static class Jobs {

        @Async
        public void run() {}
    }

    static class Mails implements Runnable {

        @Override
        @RateLimited(limit = 1, period = "1m", key = "client")
        public void run() {}
    }

    static class HiddenMails {

        @Bean
        @Lazy
        Runnable mails() {
            return new Mails();
        }
    }

    private static final Set<String> WITHOUT_STARTER = partsOf(host().withoutStarter());

    private static App.Builder host(Class<?>... more) {
        return App.with(Stream.concat(Stream.of(Host.class), Stream.of(more)).toArray(Class<?>[]::new))
                .secured()
                .properties("server.forward-headers-strategy=native");
    }

    /** Each bean's class, and whatever has been put inside it. Beans of the starter itself are left out. */
    private static Set<String> partsOf(App.Builder builder) {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        Set<String> parts = new TreeSet<>();
        try (App app = builder.start()) {
            app.beans(Object.class).forEach((name, bean) -> {
                if (!name.matches("(rate-limit-)?dev\\.ratelimit\\..*|goodGuestTest.*Mails|mails")) {
                    Stream.concat(Stream.of(bean), insideOf(bean))
                            .forEach(part -> parts.add(name + ": " + nameOf(part)));
                }
            });
            if (app.bean(Host.class).context instanceof WebServerApplicationContext web
                    && web.getWebServer() instanceof TomcatWebServer server) {
                for (Valve valve : server.getTomcat().getEngine().getPipeline().getValves()) {
                    parts.add("valves: " + nameOf(valve));
                }
            }
            Thread.getAllStackTraces().keySet().stream()
                    .filter(thread ->
                            !before.contains(thread) && thread.getName().startsWith("rate-limit"))
                    .forEach(thread -> parts.add("threads: " + thread.getName()));
        }
        return parts;
    }

    private static Stream<?> insideOf(Object bean) {
        List<Object> parts = new ArrayList<>();
        if (bean instanceof Advised proxy) {
            Collections.addAll(parts, (Object[]) proxy.getAdvisors());
        } else if (bean instanceof WebSocketHandlerMapping mapping) {
            mapping.getHandlerMap()
                    .values()
                    .forEach(handler ->
                            parts.addAll(((WebSocketHttpRequestHandler) handler).getHandshakeInterceptors()));
        } else if (bean instanceof AbstractHandlerMapping mapping && mapping.getAdaptedInterceptors() != null) {
            Stream.of(mapping.getAdaptedInterceptors())
                    .filter(interceptor -> !(interceptor instanceof MappedInterceptor))
                    .forEach(parts::add);
        } else if (bean instanceof RequestMappingHandlerAdapter adapter) {
            parts.addAll(adapter.getReturnValueHandlers());
        } else if (bean instanceof InterceptableChannel channel) {
            parts.addAll(channel.getInterceptors());
        } else if (bean instanceof RestTemplate template) {
            parts.addAll(template.getInterceptors());
        } else if (bean instanceof RestClient.Builder client) {
            client.requestInterceptors(parts::addAll);
        }
        return parts.stream();
    }

    private static String nameOf(Object part) {
        return part.getClass().getSimpleName().replaceAll("\\$\\$Lambda.*|\\d+$", "");
    }

    private static List<String> addedBy(App.Builder builder) {
        Set<String> parts = partsOf(builder);
        parts.removeAll(WITHOUT_STARTER);
        return List.copyOf(parts);
    }

    @Test
    void withoutAnyLimitNothingChanges() {
        assertThat(partsOf(host())).isEqualTo(WITHOUT_STARTER);
    }

    @Tag("full")
    @Test
    void aPolicyForPathsNeedsOnlyTheValvesAndTheSweeper() {
        assertThat(addedBy(host().policy("api", "paths=/**", "key=ip", "limit=1", "period=1m")))
                .containsExactly(
                        "threads: rate-limit-sweeper", "valves: OriginalPeerValve", "valves: RefusedUploadValve");
    }

    @Tag("full")
    @Test
    void aMethodThatCountsItsCallersIsToldWhoTheyAre() {
        assertThat(addedBy(host(Mails.class)))
                .contains(
                        "jobs: DefaultPointcutAdvisor",
                        "clientInboundChannel: StompInterceptor",
                        "webSocketHandlerMapping: HandshakeRecorder")
                .noneMatch(part -> part.contains("MvcWork"));
    }

    @Tag("full")
    @Test
    void theHooksStayWhereALimitCouldStillTurnUp() {
        for (App.Builder app :
                List.of(host(HiddenMails.class), host().properties("spring.cloud.refresh.enabled=true"))) {
            assertThat(addedBy(app))
                    .contains(
                            "jobs: DefaultPointcutAdvisor",
                            "clientInboundChannel: StompInterceptor",
                            "requestMappingHandlerMapping: MvcWork",
                            "valves: OriginalPeerValve",
                            "valves: RefusedUploadValve");
        }
    }
}
