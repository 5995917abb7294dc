package dev.ratelimit.core;

import static java.math.BigInteger.ONE;
import static java.math.BigInteger.ZERO;
import static java.time.Duration.ofNanos;

import java.math.BigInteger;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;

/**
 * The rules for one key, written to be obviously right: big integers scaled by the period, a plain list of charges, and
 * waits found by bisection. It shares no code with the stores.
 */
final class Model {

    static final class Charge {
        final long time;
        long cost;

        Charge(long time, long cost) {
            this.time = time;
            this.cost = cost;
        }
    }

    private static final long BEYOND_ANY_WAIT = TimeUnit.DAYS.toMicros(15 * 366);

    private final Algorithm algorithm;
    private final long period;
    private final long capacity;
    private final BigInteger limit;
    private final BigInteger drainsInMaxWait;
    private final List<Charge> charges = new ArrayList<>();
    private BigInteger level = ZERO;
    private long levelAt;

    Model(Policy policy) {
        algorithm = policy.algorithm();
        period = policy.period().toNanos() / 1000;
        capacity = policy.capacity();
        limit = big(policy.limit());
        drainsInMaxWait = big(policy.maxWait().toNanos() / 1000).multiply(limit);
    }

    boolean admits(long now, long cost) {
        BigInteger used = used(now);
        BigInteger over = used.add(scaled(cost)).subtract(scaled(capacity));
        return cost <= capacity
                && switch (algorithm) {
                    case TOKEN_BUCKET -> over.compareTo(drainsInMaxWait) <= 0;
                    case LEAKY_BUCKET -> over.signum() <= 0 && used.compareTo(drainsInMaxWait) <= 0;
                    default -> over.signum() <= 0;
                };
    }

    Charge charge(long now, long cost) {
        if (algorithm.isBucket() && cost > 0) {
            BigInteger tenYears =
                    big(TimeUnit.DAYS.toMicros(3653)).multiply(limit).divide(big(period));
            BigInteger reservable =
                    big(capacity).add(drainsInMaxWait.add(big(period - 1)).divide(big(period)));
            level = used(now).add(scaled(cost)).min(tenYears.max(reservable).multiply(big(period)));
            levelAt = now;
        }
        Charge charge = new Charge(now, cost);
        charges.add(charge);
        return charge;
    }

    void refund(long now, Charge charge) {
        if (algorithm == Algorithm.TOKEN_BUCKET) {
            BigInteger notRefilled =
                    scaled(charge.cost).subtract(big(now - charge.time).multiply(limit));
            level = used(now).subtract(notRefilled.max(ZERO)).max(ZERO);
            levelAt = now;
        }
        charge.cost = 0;
    }

    long remaining(long now) {
        BigInteger room = scaled(capacity).subtract(used(now));
        if (algorithm == Algorithm.LEAKY_BUCKET) {
            room = room.min(drainsInMaxWait.subtract(used(now)).add(scaled(1)));
        }
        return room.max(ZERO).divide(big(period)).longValueExact();
    }

    Optional<Duration> retryAfter(long now, long cost) {
        return cost > capacity ? Optional.empty() : Optional.of(until(now, time -> admits(time, cost)));
    }

    Duration resetAfter(long now) {
        return until(now, time -> used(time).compareTo(ONE) < 0);
    }

    Duration delay(long now, long cost) {
        return switch (algorithm) {
            case TOKEN_BUCKET -> until(now, time -> used(time).compareTo(scaled(capacity - cost)) <= 0);
            case LEAKY_BUCKET -> resetAfter(now);
            default -> Duration.ZERO;
        };
    }

    private BigInteger used(long now) {
        long start = now - now % period;
        return switch (algorithm) {
            case FIXED_WINDOW -> scaled(sum(start, now));
            case SLIDING_WINDOW_LOG -> scaled(sum(now - period + 1, now));
            case SLIDING_WINDOW_COUNTER ->
                scaled(sum(start, now)).add(big(sum(start - period, start - 1)).multiply(big(period - (now - start))));
            default -> level.subtract(big(now - levelAt).multiply(limit)).max(ZERO);
        };
    }

    private long sum(long from, long to) {
        long sum = 0;
        for (Charge charge : charges) {
            sum += charge.time >= from && charge.time <= to ? charge.cost : 0;
        }
        return sum;
    }

    private static Duration until(long now, LongPredicate holds) {
        long low = 0;
        long high = holds.test(now) ? 0 : BEYOND_ANY_WAIT;
        while (low < high) {
            long middle = (low + high) / 2;
            if (holds.test(now + middle)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return ofNanos(low * 1000);
    }

    private BigInteger scaled(long units) {
        return big(units).multiply(big(period));
    }

    private static BigInteger big(long value) {
        return BigInteger.valueOf(value);
    }
}
