package dev.ratelimit.spring.autoconfigure;

import java.util.Comparator;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Chooses the default of {@code max-waiting}, so that held requests leave the server threads to work with. */
final class ServerThreads {

    private ServerThreads() {}

    static int defaultMaxWaiting(Environment environment) {
        boolean virtual = Runtime.version().feature() >= 21
                && environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false);
        return virtual ? 10_000 : Math.min(100, maxThreads(Binder.get(environment)) / 2);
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
