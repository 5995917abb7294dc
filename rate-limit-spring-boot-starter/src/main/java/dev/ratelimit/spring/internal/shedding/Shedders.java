package dev.ratelimit.spring.internal.shedding;

import com.sun.management.OperatingSystemMXBean;
import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.admission.WaitPermits;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.settings.SheddingSettings;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/** The load shedders that are in force. A refresh keeps an entry's shedder, and what that has learned, unless its ceiling changes. */
public final class Shedders {

    private final Server server;
    private final boolean switchedOn;
    private final Refreshable<List<SheddingEntry>> entries;
    private volatile List<SheddingEntry> current = List.of();

    public Shedders(LiveConfiguration configuration, Server server) {
        this.server = server;
        switchedOn = configuration.settings().properties.enabled();
        entries = configuration.derive(this::entriesOf);
        current = entries.current();
        configuration.afterRefresh(() -> current = entries.current());
    }

    /** The entries that are enabled. */
    public Refreshable<List<SheddingEntry>> entries() {
        return entries;
    }

    /** An entry that is switched off is built too, so that its expressions are checked. */
    private List<SheddingEntry> entriesOf(Settings settings, RuleFactory rules) {
        return settings.shedding.stream()
                .map(entry -> new SheddingEntry(entry, shedderFor(entry), server, rules.parser()))
                .filter(entry -> switchedOn && entry.settings().properties().enabled())
                .toList();
    }

    private LoadShedder shedderFor(SheddingSettings settings) {
        for (SheddingEntry entry : current) {
            SheddingSettings before = entry.settings();
            if (before.name().equals(settings.name())
                    && before.maxConcurrency() == settings.maxConcurrency()
                    && threadsOf(before) == threadsOf(settings)) {
                return entry.shedder();
            }
        }
        return new LoadShedder(
                settings.maxConcurrency(),
                threadsOf(settings),
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)::getCpuLoad,
                server.nanoTime().getAsLong());
    }

    private int threadsOf(SheddingSettings settings) {
        return settings.properties().paths().isEmpty()
                ? LoadShedder.UNLIMITED_THREADS
                : server.threads().getAsInt();
    }

    /**
     * What all entries share.
     *
     * @param threads how many web requests can be served at once
     */
    public record Server(IntSupplier threads, WaitPermits permits, LongSupplier nanoTime) {}
}
