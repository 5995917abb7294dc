package dev.ratelimit.spring.support;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/** One application for each server, started when a test first asks for it, and reset for every test. */
public final class SharedApps implements AutoCloseable {

    private final Supplier<App.Builder> builder;
    private final Map<String, App> apps = new HashMap<>();

    public SharedApps(Supplier<App.Builder> builder) {
        this.builder = builder;
    }

    public App on(String server) {
        App app =
                apps.computeIfAbsent(server, name -> builder.get().server(name).start());
        app.limiters().resetAll();
        return app;
    }

    @Override
    public void close() {
        apps.values().forEach(App::close);
    }
}
