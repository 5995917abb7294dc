package dev.ratelimit.spring.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.admission.WaitPermits;
import dev.ratelimit.spring.internal.shedding.Shedders;
import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.springframework.test.util.ReflectionTestUtils;

/** Sets up an application's load shedders, and looks into them. Its manual clock stands still, so only their ceilings count. */
public final class Shedding {

    private Shedding() {}

    /** The properties of one entry, from settings that are each name=value. */
    public static String[] entry(String name, String... pairs) {
        return Stream.of(pairs)
                .map(pair -> "rate-limit.load-shedding." + name + "." + pair)
                .toArray(String[]::new);
    }

    public static LoadShedder shedder(App app, String name) {
        return app.bean(Shedders.class).entries().current().stream()
                .filter(entry -> entry.settings().name().equals(name))
                .findFirst()
                .orElseThrow()
                .shedder();
    }

    /** How many requests have counted as work done, which is what the shedder learns the capacity from. */
    public static long finished(LoadShedder shedder) {
        return count(shedder, "finished");
    }

    /** How many requests may have timed out. */
    public static long failed(LoadShedder shedder) {
        return count(shedder, "failed");
    }

    private static long count(LoadShedder shedder, String field) {
        Object running = ReflectionTestUtils.getField(shedder, "running");
        return ((LongAdder) ReflectionTestUtils.getField(running, field)).sum();
    }

    /** Waits until no place and no permit to wait is taken. */
    public static void awaitIdle(App app) {
        await().pollDelay(Duration.ZERO).untilAsserted(() -> {
            for (SheddingEntry entry : app.bean(Shedders.class).entries().current()) {
                assertThat(entry.shedder().running())
                        .as("running in %s", entry.settings().name())
                        .isZero();
                assertThat(entry.shedder().waiting())
                        .as("waiting in %s", entry.settings().name())
                        .isZero();
            }
            assertThat(app.bean(WaitPermits.class).waiting()).isZero();
        });
    }
}
