package dev.ratelimit.benchmarks;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** The servers that are overloaded. Each has Boot's default settings. */
enum OverloadServer {
    TOMCAT,
    VIRTUAL,
    NETTY;

    private static final String REACTIVE_TOMCAT =
            "org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration";
    private static final List<ConfigurableApplicationContext> started = new ArrayList<>();

    /** Starts an application in this JVM, and gives its port. */
    int start(Shedder shedder, boolean onCpu, int workers) {
        String ours = shedder == Shedder.OURS ? "" : "," + RateLimitAutoConfiguration.class.getName();
        ConfigurableApplicationContext context = new SpringApplicationBuilder(OverloadApplication.class)
                .web(this == NETTY ? WebApplicationType.REACTIVE : WebApplicationType.SERVLET)
                .properties(
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "server.shutdown=immediate",
                        "spring.threads.virtual.enabled=" + (this == VIRTUAL),
                        "spring.autoconfigure.exclude=" + REACTIVE_TOMCAT + ours,
                        // Without a shedder, there would be a warning for each client that hangs up.
                        "logging.level.org.springframework.web=error",
                        "logging.level.reactor.netty=error",
                        "shedder=" + shedder,
                        "cpu=" + onCpu,
                        "workers=" + workers,
                        "rate-limit.trusted-proxies=127.0.0.1",
                        "rate-limit.load-shedding.work.paths=/work",
                        "rate-limit.load-shedding.work.priority=header('X-User') == null ? 0 : 1")
                .run();
        started.add(context);
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    static int stopAll() {
        int count = started.size();
        started.forEach(context -> context.getBean(Work.class).close());
        started.parallelStream().forEach(ConfigurableApplicationContext::close);
        started.clear();
        return count;
    }
}
