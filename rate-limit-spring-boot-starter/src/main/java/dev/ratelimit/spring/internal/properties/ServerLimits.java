package dev.ratelimit.spring.internal.properties;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import java.util.Comparator;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Reads how many threads the web server has, which held requests must not use up. */
public final class ServerLimits {

    /** The default number of calls that may be held without a platform thread each. */
    public static final int MAX_WAITING_WITHOUT_THREADS = 10_000;

    private ServerLimits() {}

    /** Held requests must leave the server threads to work with. */
    public static int defaultMaxWaiting(Environment environment) {
        return hasVirtualThreads(environment)
                ? MAX_WAITING_WITHOUT_THREADS
                : Math.min(100, maxThreads(Binder.get(environment)) / 2);
    }

    /** How many requests a servlet container can serve at once. */
    public static int servletThreads(Environment environment) {
        return hasVirtualThreads(environment) ? LoadShedder.UNLIMITED_THREADS : maxThreads(Binder.get(environment));
    }

    private static boolean hasVirtualThreads(Environment environment) {
        return Runtime.version().feature() >= 21
                && environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false);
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
