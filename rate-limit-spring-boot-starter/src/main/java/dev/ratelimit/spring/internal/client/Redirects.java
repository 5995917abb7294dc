package dev.ratelimit.spring.internal.client;

import dev.ratelimit.spring.internal.support.Lists;
import dev.ratelimit.spring.internal.support.PrivateFields;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.URI;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.ReflectionHints;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Tells whether a blocking client followed a redirect to another host. Each HTTP library knows, but Spring does not pass it on. */
final class Redirects {

    private final List<Source> sources = Stream.of(
                    source("JdkClientHttpResponse", "response", "java.net.http.HttpResponse#uri"),
                    source("SimpleClientHttpResponse", "connection", "java.net.URLConnection#getURL"),
                    source(
                            "ReactorClientHttpResponse",
                            "response",
                            "reactor.netty.http.client.HttpClientInfos#resourceUrl"),
                    source(
                            "JettyClientHttpResponse",
                            "response",
                            "org.eclipse.jetty.client.Response#getRequest",
                            "org.eclipse.jetty.client.Request#getURI"),
                    source(
                            "HttpComponentsClientHttpRequest",
                            "httpContext",
                            "org.apache.hc.client5.http.protocol.HttpClientContext#getHttpRoute",
                            "org.apache.hc.client5.http.RouteInfo#getTargetHost"))
            .flatMap(source -> source)
            .toList();

    /** The field in which Spring keeps a library's object, and the public getters from there to the address that answered. */
    private record Source(Field field, List<Method> getters) {

        boolean leftHost(URI called, Object exchange) {
            Object value = field.getDeclaringClass().isInstance(exchange) ? PrivateFields.read(field, exchange) : null;
            for (Method getter : getters) {
                value = getter.getDeclaringClass().isInstance(value)
                        ? ReflectionUtils.invokeMethod(getter, value)
                        : null;
            }
            return value != null && Host.differs(called, value.toString());
        }
    }

    /** Empty if the application lacks the library. */
    private static Stream<Source> source(String springClass, String field, String... getters) {
        List<String[]> names =
                Stream.of(getters).map(getter -> getter.split("#", 2)).toList();
        if (!ClassUtils.isPresent(names.get(0)[0], null)) {
            return Stream.empty();
        }
        return Stream.of(new Source(
                PrivateFields.require("org.springframework.http.client." + springClass, field),
                names.stream()
                        .map(name -> ClassUtils.getMethod(ClassUtils.resolveClassName(name[0], null), name[1]))
                        .toList()));
    }

    boolean leftHost(URI called, ClientHttpRequest request, ClientHttpResponse response) {
        return Lists.any(sources, source -> source.leftHost(called, request) || source.leftHost(called, response));
    }

    void registerHints(ReflectionHints hints) {
        for (Source source : sources) {
            hints.registerField(source.field());
            source.getters().forEach(getter -> hints.registerMethod(getter, ExecutableMode.INVOKE));
        }
    }
}
