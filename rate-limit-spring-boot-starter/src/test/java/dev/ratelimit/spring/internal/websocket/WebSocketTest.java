package dev.ratelimit.spring.internal.websocket;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.handler.annotation.MessageExceptionHandler;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.simp.config.ChannelRegistration;
import org.springframework.messaging.simp.stomp.StompHeaderAccessor;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.messaging.support.MessageHeaderAccessor;
import org.springframework.stereotype.Controller;
import org.springframework.web.socket.TextMessage;
import org.springframework.web.socket.WebSocketSession;
import org.springframework.web.socket.config.annotation.EnableWebSocket;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketConfigurer;
import org.springframework.web.socket.config.annotation.WebSocketHandlerRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import org.springframework.web.socket.handler.TextWebSocketHandler;
import org.springframework.web.socket.server.HandshakeHandler;
import org.springframework.web.socket.server.standard.StandardWebSocketUpgradeStrategy;
import org.springframework.web.socket.server.support.DefaultHandshakeHandler;

/** A limit on a method follows the client of a WebSocket connection. */
class WebSocketTest {

    static class Chat {

        @RateLimited(limit = 2, period = "1m", key = "client")
        public void say() {}
    }

    @Controller
    static class Messages {

        static final BlockingQueue<String> OUTCOMES = new LinkedBlockingQueue<>();

        @MessageMapping("/say")
        @RateLimited(limit = 2, period = "1m", key = "client")
        void say() {
            OUTCOMES.add("ok");
        }

        @MessageExceptionHandler
        void failed(Exception e) {
            OUTCOMES.add(e.getClass().getSimpleName());
        }
    }

    @EnableWebSocket
    record Plain(Chat chat) implements WebSocketConfigurer {

        @Override
        public void registerWebSocketHandlers(WebSocketHandlerRegistry registry) {
            TextWebSocketHandler handler = new TextWebSocketHandler() {
                @Override
                protected void handleTextMessage(WebSocketSession session, TextMessage message) {
                    Throwable thrown = catchThrowable(chat::say);
                    Messages.OUTCOMES.add(
                            thrown == null ? "ok" : thrown.getClass().getSimpleName());
                }
            };
            registry.addHandler(handler, "/plain").setHandshakeHandler(onTomcat());
            registry.addHandler(handler, "/sockjs")
                    .setHandshakeHandler(onTomcat())
                    .withSockJS();
        }
    }

    /** Takes the user from the CONNECT frame, as applications with tokens do. */
    @EnableWebSocketMessageBroker
    static class Stomp implements WebSocketMessageBrokerConfigurer, ChannelInterceptor {

        @Override
        public void registerStompEndpoints(StompEndpointRegistry registry) {
            registry.setPreserveReceiveOrder(true).addEndpoint("/stomp").setHandshakeHandler(onTomcat());
        }

        @Override
        public void configureClientInboundChannel(ChannelRegistration channel) {
            channel.interceptors(this);
        }

        @Override
        public Message<?> preSend(Message<?> message, MessageChannel channel) {
            StompHeaderAccessor frame = MessageHeaderAccessor.getAccessor(message, StompHeaderAccessor.class);
            String login = frame.getLogin();
            if (login != null) {
                frame.setUser(() -> login);
            }
            return message;
        }
    }

    @AutoClose
    private static final App APP = App.with(Chat.class, Messages.class, Plain.class, Stomp.class)
            .properties("rate-limit.trusted-proxies=private")
            .start();

    /** Spring would choose Jetty's upgrade, since that is on the class path too. */
    private static HandshakeHandler onTomcat() {
        return new DefaultHandshakeHandler(new StandardWebSocketUpgradeStrategy());
    }

    private static String send(String path, int host, String... frames) throws Exception {
        CountDownLatch answered = new CountDownLatch(1);
        WebSocket socket = HttpClient.newHttpClient()
                .newWebSocketBuilder()
                .header("X-Forwarded-For", "1.1.1.1, 203.0.113." + host)
                .buildAsync(URI.create("ws://127.0.0.1:" + APP.port() + path), new WebSocket.Listener() {
                    @Override
                    public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
                        answered.countDown();
                        return null;
                    }
                })
                .join();
        try {
            socket.sendText(frames[0], true).join();
            if (frames.length > 1) {
                assertThat(answered.await(30, TimeUnit.SECONDS)).isTrue();
                socket.sendText(frames[1], true).join();
            }
            return Messages.OUTCOMES.poll(30, TimeUnit.SECONDS);
        } finally {
            socket.abort();
        }
    }

    private static String stomp(int host, String login) throws Exception {
        return send("/stomp", host, "CONNECT\naccept-version:1.2\n" + login + "\n\0", "SEND\ndestination:/say\n\n\0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain", "/sockjs/websocket"})
    void aPlainHandlerCountsEachAddress(String path) throws Exception {
        APP.limiters().resetAll();

        assertThat(List.of(send(path, 1, "hi"), send(path, 1, "hi"), send(path, 2, "hi"), send(path, 1, "hi")))
                .containsExactly("ok", "ok", "ok", "RateLimitExceededException");
    }

    @Test
    void stompCountsEachUserOrElseEachAddress() throws Exception {
        assertThat(List.of(stomp(1, ""), stomp(1, ""), stomp(2, ""), stomp(1, "")))
                .containsExactly("ok", "ok", "ok", "RateLimitExceededException");
        assertThat(List.of(stomp(1, "login:ann\n"), stomp(2, "login:ann\n"), stomp(3, "login:ann\n")))
                .containsExactly("ok", "ok", "RateLimitExceededException");
    }
}
