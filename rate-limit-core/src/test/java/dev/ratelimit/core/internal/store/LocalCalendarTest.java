package dev.ratelimit.core.internal.store;

import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.CalendarContract;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import org.junit.jupiter.api.Test;

class LocalCalendarTest extends CalendarContract {

    private LocalStore store;

    @Override
    protected RateLimiters newLimiters() {
        store = new LocalStore(time, 1 << 20);
        return RateLimiters.builder()
                .timeSource(time)
                .store((clock, size) -> store)
                .build();
    }

    @Test
    void fullMemoryKeepsEachCustomersWindow() {
        RateLimiter limiter = limiter(withContracts(monthly(10)));
        limiter.tryAcquire("fallback", 10);
        contract = Quota.of(10).withAnchor(THE_15TH.plusDays(5).plusNanos(1000));
        Decision refunded = limiter.tryAcquire("anchored", 4);
        limiter.tryAcquire("anchored", 6);
        limiter(monthly(10));
        for (int i = 0; i < 20_000; i++) {
            limiter.tryAcquire("flood" + i);
        }
        store.sweep();

        contract = Quota.of(10).withAnchor(THE_15TH);
        limiter(withContracts(monthly(10)));
        limiter.refund(refunded);
        assertThat(limiter.peek("anchored"))
                .extracting(Decision::remaining, Decision::resetAfter)
                .containsExactly(4L, ofDays(10).plusNanos(1000));
        assertThat(limiter.tryAcquire("fallback").retryAfter()).contains(ofDays(5));
        assertThat(store.status().evictions()).isZero();

        goTo("2027-02-01T00:00:00Z");
        store.sweep();
        assertThat(store.status().keys()).isZero();
    }

    @Test
    void aSweepKeepsAProvisionalWindowWhileTheRealOneMayLast() {
        RateLimiter limiter = limiter(withContracts(monthly(10)));
        goTo("2027-01-31T00:00:00Z");
        limiter.tryAcquire("k", 10);
        limiter.tryAcquire("gone", 10);
        goTo("2027-02-14T00:00:00Z");
        store.sweep();

        contract = Quota.of(10).withAnchor(THE_15TH);
        assertThat(limiter.tryAcquire("k").retryAfter()).contains(ofDays(1));
        goTo("2027-04-03T00:00:00Z");
        store.sweep();
        assertThat(store.status().keys()).isZero();
    }
}
