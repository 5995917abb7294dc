package dev.ratelimit.core.internal.algorithm;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import java.util.concurrent.TimeUnit;

/**
 * A policy's numbers, as the arithmetic needs them.
 *
 * @param count the cost admitted per period
 * @param slack what a token bucket admits past its capacity, to make up for charges that reach Redis late
 * @param largestUsage where usage stops growing, so that nothing overflows
 */
public record Limit(
        String policy,
        Algorithm algorithm,
        long count,
        long period,
        long capacity,
        long maxWait,
        boolean shadow,
        long slack,
        long largestUsage) {

    public static final int LARGEST_LOG = 100_000;

    /** Two such amounts still add up exactly in a double, which is all that Redis's Lua has. */
    static final long LARGEST_USAGE = 4_000_000_000_000_000L;

    private static final long TEN_YEARS = TimeUnit.DAYS.toMicros(3653);

    public static Limit of(Policy policy) {
        long period = TimeUnit.MICROSECONDS.convert(policy.period());
        long maxWait = TimeUnit.MICROSECONDS.convert(policy.maxWait());
        long largestUsage = LARGEST_USAGE;
        if (policy.algorithm().isBucket() && !policy.unlimited()) {
            long reservable = policy.capacity() + ExactMath.floor(maxWait, policy.limit(), period - 1, period);
            largestUsage = Math.min(LARGEST_USAGE, Math.max(reservable, tenYearsOf(policy.limit(), period)));
        }
        return new Limit(
                policy.name(),
                policy.algorithm(),
                policy.limit(),
                period,
                policy.capacity(),
                maxWait,
                policy.shadow(),
                0,
                largestUsage);
    }

    public static long tenYearsOf(long count, long period) {
        return ExactMath.floor(TEN_YEARS, count, 0, period);
    }

    /** The log's order of entries and the leaky bucket's spacing cannot be settled afterwards. */
    public static boolean canBeTolerant(Algorithm algorithm) {
        return algorithm != Algorithm.SLIDING_WINDOW_LOG && algorithm != Algorithm.LEAKY_BUCKET;
    }

    public Limit withoutWaiting() {
        return new Limit(policy, algorithm, count, period, capacity, 0, shadow, slack, largestUsage);
    }

    public Limit withSlack(long slack) {
        return new Limit(
                policy,
                algorithm,
                count,
                period,
                capacity,
                maxWait,
                shadow,
                slack,
                Math.min(LARGEST_USAGE, largestUsage + slack));
    }

    /** A larger charge than this would change no decision. */
    public long largestCharge() {
        return algorithm == Algorithm.SLIDING_WINDOW_LOG ? LARGEST_LOG : largestUsage;
    }

    /** Whether usage under the other limit means the same under this one. */
    public boolean countsLike(Limit other) {
        return algorithm == other.algorithm && period == other.period;
    }

    boolean isLowerThan(Limit other) {
        return count < other.count || capacity < other.capacity;
    }

    public long windowStart(long time) {
        return time - Math.floorMod(time, period);
    }

    /** The highest usage at which a cost is still admitted: {@link CounterState}'s rule as one number, for Redis. */
    public Ceiling ceiling(long cost) {
        long needed = Math.max(cost, 1);
        if (needed > capacity) {
            return new Ceiling(-1, 0);
        }
        long room = capacity + slack - needed;
        long drains = ExactMath.floor(maxWait, count, 0, period);
        long fraction = maxWait * count - drains * period;
        if (algorithm == Algorithm.LEAKY_BUCKET) {
            return drains < room ? new Ceiling(drains, fraction) : new Ceiling(room, 0);
        }
        long most = LARGEST_USAGE - needed;
        return room + drains < most ? new Ceiling(room + drains, fraction) : new Ceiling(most, 0);
    }

    /** {@code whole + fraction / period}. */
    public record Ceiling(long whole, long fraction) {}
}
