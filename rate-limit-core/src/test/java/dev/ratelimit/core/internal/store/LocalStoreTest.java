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
        return RateLimiters.builder().timeSource(time).build();
    }
}
