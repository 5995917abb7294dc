package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.servlet.FormRequest;
import java.util.Comparator;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.BindResult;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.unit.DataSize;

/** Reads the web server's own limits, which the limiter must stay within. */
final class ServerLimits {

    /** The default number of calls that may be held without a platform thread each. */
    static final int MAX_WAITING_WITHOUT_THREADS = 10_000;

    private ServerLimits() {}

    /** The limits of the server's form parser, or Tomcat's defaults if none are set. */
    static FormRequest.Limits ofForms(Environment environment) {
        Binder binder = Binder.get(environment);
        long bytes = Stream.of(
                        "tomcat.max-http-form-post-size",
                        "jetty.max-http-form-post-size",
                        "undertow.max-http-post-size")
                .map(name -> binder.bind("server." + name, DataSize.class))
                .filter(BindResult::isBound)
                .map(BindResult::get)
                .findFirst()
                .orElse(DataSize.ofMegabytes(2))
                .toBytes();
        int fields =
                binder.bind("server.tomcat.max-parameter-count", Integer.class).orElse(10_000);
        return new FormRequest.Limits(orUnlimited(bytes), orUnlimited(fields));
    }

    private static int orUnlimited(long limit) {
        return (int) Math.min(limit < 0 ? Long.MAX_VALUE : limit, Integer.MAX_VALUE - 1);
    }

    /** Held requests must leave the server threads to work with. */
    static int defaultMaxWaiting(Environment environment) {
        boolean virtual = Runtime.version().feature() >= 21
                && environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false);
        return virtual ? MAX_WAITING_WITHOUT_THREADS : Math.min(100, maxThreads(Binder.get(environment)) / 2);
    }

    private static int maxThreads(Binder binder) {
        return Stream.of("tomcat.threads.max", "jetty.threads.max", "undertow.threads.worker")
                .map(name -> binder.bind("server." + name, Integer.class).orElse(0))
                .filter(threads -> threads > 0)
                .min(Comparator.naturalOrder())
                .orElseGet(() -> defaultThreads(binder));
    }

    /** Tomcat and Jetty have 200 threads. Undertow has eight for each I/O thread. */
    private static int defaultThreads(Binder binder) {
        int ioThreads = binder.bind("server.undertow.threads.io", Integer.class)
                .orElse(Math.max(2, Runtime.getRuntime().availableProcessors()));
        return ClassUtils.isPresent("io.undertow.servlet.Servlets", null) ? 8 * ioThreads : 200;
    }
}
