package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreContract;

class LocalStoreTest extends StoreContract {

    @Override
    protected RateLimiters newLimiters() {
        return RateLimiters.builder().timeSource(time).build();
    }
}
