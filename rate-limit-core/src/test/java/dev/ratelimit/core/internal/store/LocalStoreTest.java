package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.Api;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreContract;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Api.class)
class LocalStoreTest extends StoreContract {

    LocalStoreTest(Api api) {
        super(api);
    }

    @Override
    protected RateLimiters newLimiters() {
        LocalStore store = new LocalStore(time, 1 << 26);
        store.close(); // stops the sweeper, which may forget a client that the model still counts under a slower plan
        return RateLimiters.builder().store((clock, size) -> store).build();
    }
}
