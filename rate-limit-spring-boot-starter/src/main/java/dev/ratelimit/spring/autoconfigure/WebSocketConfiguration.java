package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.servlet.ServletRequestViews;
import dev.ratelimit.spring.internal.websocket.StompInterceptor;
import dev.ratelimit.spring.internal.websocket.WebSocketPostProcessor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.messaging.support.ExecutorChannelInterceptor;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.socket.WebSocketHandler;

/** Lets limits follow the client of a WebSocket connection, where the application has Spring's WebSocket support. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({WebSocketHandler.class, DispatcherServlet.class})
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
final class WebSocketConfiguration {

    @Bean("dev.ratelimit.webSocketHandlers")
    static WebSocketPostProcessor webSocketHandlers(ObjectProvider<ServletRequestViews> views) {
        return new WebSocketPostProcessor(SingletonSupplier.of(views::getObject));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ExecutorChannelInterceptor.class)
    static final class Stomp {

        @Bean("dev.ratelimit.stompInterceptor")
        StompInterceptor stompInterceptor() {
            return new StompInterceptor();
        }
    }
}
