package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.OnFailure;
import java.time.Duration;

/**
 * How an instance uses Redis.
 *
 * @param timeout the longest that one decision waits for Redis
 * @param onFailure the default for policies that state none
 * @param tolerance the default for policies that state none
 * @param syncInterval how often pending usage is reported
 * @param minInstances the fewest instances to assume, whatever Redis has counted
 */
public record DistributedSettings(
        Duration timeout, OnFailure onFailure, double tolerance, Duration syncInterval, int minInstances) {}
