package dev.ratelimit.spring.internal.shedding;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;

class LoadSheddingTest {
    @OnBothStacks
    void aRequestWaitsForAPlaceOrIsShed(String server) {
        try (App app = App.with(Work.class)
                .lean()
                .server(server)
                .properties(
                        "rate-limit.load-shedding.all.paths=/**",
                        "rate-limit.load-shedding.all.max-concurrency=1",
                        "rate-limit.load-shedding.all.max-wait=1s")
                .start()) {
            Work work = app.bean(Work.class);
            LoadShedder shedder =
                    app.bean(Shedders.class).entries().current().get(0).shedder();
            var first = App.sendAsync(app.port(), "GET", "/work/a", "");
            work.awaitStart("a");
            App.Response shed = app.get("/quick");
            assertThat(shed.status()).isEqualTo(503);
            assertThat(shed.header("Retry-After")).isIn("2", "3", "4", "5");
            assertThat(shed.body()).contains("overloaded");
            var second = App.sendAsync(app.port(), "GET", "/quick", "");
            await().until(() -> shedder.waiting() == 1);
            work.endAll();
            assertThat(first.join().status()).isEqualTo(200);
            assertThat(second.join().status()).isEqualTo(200);
            await().until(() -> shedder.running() == 0);
        }
    }
}
