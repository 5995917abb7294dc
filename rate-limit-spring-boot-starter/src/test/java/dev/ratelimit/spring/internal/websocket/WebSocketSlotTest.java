package dev.ratelimit.spring.internal.websocket;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Connection;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.OnServlet;
import dev.ratelimit.spring.support.OnWebFlux;
import dev.ratelimit.spring.support.SharedApps;
import dev.ratelimit.spring.support.Shedding;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.reactive.socket.WebSocketHandler;
import org.springframework.web.reactive.socket.server.WebSocketService;
import org.springframework.web.reactive.socket.server.support.HandshakeWebSocketService;
import org.springframework.web.reactive.socket.server.upgrade.JettyRequestUpgradeStrategy;
import org.springframework.web.reactive.socket.server.upgrade.ReactorNettyRequestUpgradeStrategy;
import org.springframework.web.server.WebHandler;
import org.springframework.web.socket.config.annotation.EnableWebSocket;
import org.springframework.web.socket.config.annotation.WebSocketConfigurer;
import org.springframework.web.socket.config.annotation.WebSocketHandlerRegistry;
import org.springframework.web.socket.handler.TextWebSocketHandler;
import org.springframework.web.socket.server.standard.StandardWebSocketUpgradeStrategy;
import org.springframework.web.socket.server.support.DefaultHandshakeHandler;
import reactor.core.publisher.Mono;

/** A WebSocket holds the slot of its handshake until it closes. */
class WebSocketSlotTest {

    private static final HttpClient CLIENT = HttpClient.newHttpClient();

    /** The decisions are kept, so that the garbage collector cannot hide a slot that was never released. */
    private static final Queue<Decision> DECISIONS = new ConcurrentLinkedQueue<>();

    @AutoClose
    private static final SharedApps APPS = new SharedApps(() -> App.with(Servlet.class, Reactive.class)
            .properties("logging.level.root=off", "rate-limit.load-shedding.all.paths=/**")
            .policy("sockets", "paths=/ws/**", "key=global", "algorithm=concurrency", "limit=1"));

    /** Spring chooses the upgrade by the class path, which has every server here. */
    private static boolean isJetty(ApplicationContext context) {
        return context.containsBean("jettyServletWebServerFactory")
                || context.containsBean("jettyReactiveWebServerFactory");
    }

    @OnServlet
    @EnableWebSocket
    record Servlet(ApplicationContext context) implements WebSocketConfigurer {

        @Override
        public void registerWebSocketHandlers(WebSocketHandlerRegistry registry) {
            DefaultHandshakeHandler handshake = isJetty(context)
                    ? new DefaultHandshakeHandler()
                    : new DefaultHandshakeHandler(new StandardWebSocketUpgradeStrategy());
            registry.addHandler(new TextWebSocketHandler(), "/ws/plain").setHandshakeHandler(handshake);
            registry.addHandler(new TextWebSocketHandler(), "/ws/sockjs")
                    .setHandshakeHandler(handshake)
                    .withSockJS();
        }
    }

    @OnWebFlux
    record Reactive(ApplicationContext context) implements WebFluxConfigurer {

        @Override
        public WebSocketService getWebSocketService() {
            return new HandshakeWebSocketService(
                    isJetty(context) ? new JettyRequestUpgradeStrategy() : new ReactorNettyRequestUpgradeStrategy());
        }

        /** A gateway and GraphQL call the service themselves. */
        @Bean
        SimpleUrlHandlerMapping sockets() {
            WebSocketHandler handler = session -> session.receive().then(Mono.never());
            WebHandler direct = exchange -> getWebSocketService().handleRequest(exchange, handler);
            return new SimpleUrlHandlerMapping(Map.of("/ws/plain", handler, "/ws/direct", direct), -1);
        }
    }

    private static App on(String server) {
        App app = APPS.on(server);
        app.limiters().onDecision(DECISIONS::add);
        return app;
    }

    private static WebSocket open(App app, String path) {
        return CLIENT.newWebSocketBuilder()
                .buildAsync(URI.create("ws://127.0.0.1:" + app.port() + "/ws/" + path), new WebSocket.Listener() {})
                .join();
    }

    private static void awaitFree(App app) {
        await().until(() -> app.limiter("sockets").peek(Keys.GLOBAL).remaining() == 1);
    }

    @ParameterizedTest
    @CsvSource({
        "tomcat, plain",
        "tomcat, sockjs/websocket",
        "tomcat, sockjs/0/ID/websocket",
        "netty, plain",
        "netty, direct"
    })
    void anOpenSocketRefusesTheNext(String server, String path) {
        App app = on(server);
        WebSocket first = open(app, path.replace("ID", "a"));
        Shedding.awaitIdle(app); // unlike its slot, its place in a load shedder is given up

        assertThatThrownBy(() -> open(app, path.replace("ID", "b")))
                .cause()
                .isInstanceOfSatisfying(
                        WebSocketHandshakeException.class,
                        refused ->
                                assertThat(refused.getResponse().statusCode()).isEqualTo(429));

        first.sendClose(WebSocket.NORMAL_CLOSURE, "").join();
        awaitFree(app);
        open(app, path.replace("ID", "c")).abort();
        awaitFree(app);
    }

    @Tag("full")
    @ParameterizedTest
    @CsvSource({"jetty, plain", "jetty, sockjs/0/ID/websocket", "reactive-jetty, plain"})
    void soItDoesOnJetty(String server, String path) {
        anOpenSocketRefusesTheNext(server, path);
    }

    @OnBothStacks
    void aFailedHandshakeHoldsNothing(String server) {
        App app = on(server);

        try (Connection handshake = new Connection(app, "/ws/plain", "Upgrade: websocket")) {
            assertThat(handshake.status).isEqualTo(400);
            awaitFree(app);
        }
        assertThat(app.get("/ws/plain").status()).isEqualTo(400);
        awaitFree(app);
    }
}
