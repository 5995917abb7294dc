package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.OnFailure;
import java.time.Duration;

/**
 * How an instance shares its limits.
 *
 * @param timeout the longest a gate waits
 * @param onFailure for policies that state none
 * @param tolerance for policies that state none
 * @param syncInterval how often local decisions are reported
 * @param minInstances the floor for the count of live instances
 */
public record DistributedSettings(
        Duration timeout, OnFailure onFailure, double tolerance, Duration syncInterval, int minInstances) {}
