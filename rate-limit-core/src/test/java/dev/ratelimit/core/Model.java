package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_COUNTER;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static java.math.BigInteger.ONE;
import static java.math.BigInteger.ZERO;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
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
        final Policy policy;
        final long time;
        long cost;
        long heldUntil;
        boolean settled;

        /** A bucket's level just after the charge, and the refunds that it had counted by then. */
        BigInteger levelAfter = ZERO;

        long refundsBefore;

        Charge(Policy policy, long time, long cost) {
            this.policy = policy;
            this.time = time;
            this.cost = cost;
        }
    }

    /** A bucket's level at a time, and the limit that it drains under. */
    private record Fill(Policy policy, BigInteger level, long time) {

        Fill at(long later) {
            return new Fill(
                    policy,
                    level.subtract(big(later - time).multiply(big(policy.limit())))
                            .max(ZERO),
                    later);
        }

        Fill plus(BigInteger amount) {
            return new Fill(policy, level.add(amount).max(ZERO), time);
        }
    }

    private static final long BEYOND_ANY_WAIT = Long.MAX_VALUE / 4;

    private final Algorithm algorithm;
    private final long period;
    private final List<Charge> charges = new ArrayList<>();

    /** The limit under which the next calls are made. */
    Policy policy;

    private Fill last;
    private Fill other;
    private long windowsFilledUnder;
    private long refunds;
    private long refundsAtLastCharge;
    private long withheld;
    private long withheldSpan;

    Model(Policy policy) {
        this.policy = policy;
        algorithm = policy.algorithm();
        period = policy.period().toNanos() / 1000;
        last = other = new Fill(policy, ZERO, 0);
    }

    boolean admits(long now, long cost) {
        BigInteger used = used(now);
        BigInteger over = used.add(scaled(cost)).subtract(scaled(policy.capacity()));
        return cost <= policy.capacity()
                && switch (algorithm) {
                    case TOKEN_BUCKET -> over.compareTo(drainsInMaxWait()) <= 0;
                    case LEAKY_BUCKET -> over.signum() <= 0 && used.compareTo(drainsInMaxWait()) <= 0;
                    default -> over.signum() <= 0;
                };
    }

    Charge charge(long now, long cost) {
        if (algorithm.isBucket() && cost > 0) {
            refundsAtLastCharge = refunds;
            if (!isSame(policy, last.policy) || used(now).compareTo(scaled(policy.capacity())) <= 0) {
                withheld = 0;
            }
            withheldSpan = withheld > 0 ? withheldSpan + cost : 0;
            BigInteger tenYears = big(TimeUnit.DAYS.toMicros(3653))
                    .multiply(big(policy.limit()))
                    .divide(big(period));
            BigInteger reservable = big(policy.capacity())
                    .add(drainsInMaxWait().add(big(period - 1)).divide(big(period)));
            BigInteger level =
                    used(now).add(scaled(cost)).min(tenYears.max(reservable).multiply(big(period)));
            if (!isSame(policy, last.policy)
                    && (isSame(policy, other.policy) || last.level.compareTo(other.level) >= 0)) {
                other = last;
            }
            other = other.at(now);
            last = new Fill(policy, level, now);
        }
        long start = now - now % period;
        if (cost > 0
                && (policy.limit() >= windowsFilledUnder
                        || Math.max(sum(start, now), sum(start - period, start - 1)) <= policy.limit())) {
            windowsFilledUnder = policy.limit();
        }
        Charge charge = new Charge(policy, now, cost);
        charge.levelAfter = last.level;
        charge.refundsBefore = refunds;
        charges.add(charge);
        return charge;
    }

    void settle(long now, Charge charge, long actualCost) {
        if (charge.settled) {
            return;
        }
        charge.settled = true;
        if (actualCost > charge.cost) {
            Policy current = policy;
            policy = charge.policy;
            charge(now, actualCost - charge.cost);
            policy = current;
            return;
        }
        if (algorithm == Algorithm.TOKEN_BUCKET && actualCost < charge.cost) {
            refundTokens(now, charge, charge.cost - actualCost);
        }
        charge.cost = actualCost;
    }

    private void refundTokens(long now, Charge charge, long unused) {
        boolean same = isSame(last.policy, charge.policy);
        long behind = behind(last, charge, now);
        if (same
                && now < charge.heldUntil
                && unused == charge.cost
                && (withheld > 0 || unused + behind > reach(charge))) {
            cancel(now, unused, behind);
            return;
        }
        BigInteger fromLast = isLower(last.policy, charge.policy) ? ZERO : refundable(last, charge, now, unused);
        BigInteger fromOther = isSame(other.policy, charge.policy) ? refundable(other, charge, now, unused) : ZERO;
        if (fromLast.add(fromOther).signum() > 0) {
            last = last.at(now).plus(fromLast.negate());
            other = other.at(now).plus(fromOther.negate());
            refunds += same && behind <= 0 ? 0 : roundedUp(fromLast.max(fromOther));
        }
    }

    /** A held call's tokens come back once every call behind it has cancelled too. */
    private void cancel(long now, long cost, long behind) {
        withheld += behind > 0 ? cost : 0;
        withheldSpan = behind > 0 ? Math.max(withheldSpan, cost + behind) : withheldSpan - cost;
        long freed = behind > 0 ? 0 : cost;
        if (withheld >= withheldSpan) {
            freed += withheld;
            withheld = withheldSpan = 0;
        }
        last = last.at(now).plus(scaled(-freed));
        other = other.at(now);
    }

    private BigInteger refundable(Fill fill, Charge charge, long now, long unused) {
        BigInteger position = charge.levelAfter
                .subtract(scaled(refundsAtLastCharge - charge.refundsBefore))
                .max(scaled(charge.cost));
        long most = Math.max(0, Math.min(unused, reach(charge) - behind(fill, charge, now)));
        return fill.at(now).level.signum() == 0
                ? ZERO
                : new Fill(fill.policy, position, charge.time).at(now).level.min(scaled(most));
    }

    private long behind(Fill fill, Charge charge, long now) {
        BigInteger upToCharge = new Fill(fill.policy, charge.levelAfter, charge.time).at(now).level;
        return roundedUp(fill.at(now).level.subtract(upToCharge)) + refunds - charge.refundsBefore;
    }

    private static long reach(Charge charge) {
        return charge.policy.maxWait().isZero() ? Long.MAX_VALUE / 2 : charge.policy.capacity();
    }

    private long roundedUp(BigInteger level) {
        return new BigDecimal(level)
                .divide(new BigDecimal(period), RoundingMode.CEILING)
                .longValueExact();
    }

    long remaining(long now) {
        BigInteger room = scaled(policy.capacity()).subtract(used(now));
        if (algorithm == Algorithm.LEAKY_BUCKET) {
            room = room.min(drainsInMaxWait().subtract(used(now)).add(scaled(1)));
        }
        return room.max(ZERO).divide(big(period)).longValueExact();
    }

    Optional<Duration> retryAfter(long now, long cost) {
        return cost > policy.capacity() ? Optional.empty() : Optional.of(until(now, time -> admits(time, cost)));
    }

    Duration resetAfter(long now) {
        return until(now, time -> used(time).compareTo(ONE) < 0);
    }

    Duration delay(long now, long cost) {
        return switch (algorithm) {
            case TOKEN_BUCKET -> until(now, time -> used(time).compareTo(scaled(policy.capacity() - cost)) <= 0);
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
                scaled(window(start)).add(big(window(start - period)).multiply(big(period - (now - start))));
            default ->
                new Fill(
                                policy,
                                isSame(policy, last.policy)
                                        ? last.level
                                        : seen(last).max(seen(other)),
                                last.time)
                        .at(now)
                        .level;
        };
    }

    /** Under a lower limit, a bucket is at worst empty. Under a third one, its reservations are taken as well. */
    private BigInteger seen(Fill fill) {
        boolean third =
                algorithm == Algorithm.TOKEN_BUCKET && other.level.signum() > 0 && !isSame(policy, other.policy);
        BigInteger most = scaled(policy.capacity())
                .add(
                        third
                                ? drainsInMaxWait()
                                        .add(big(period - 1))
                                        .divide(big(period))
                                        .multiply(big(period))
                                : ZERO);
        return isLower(policy, fill.policy) ? fill.level.min(most) : fill.level;
    }

    /** Under a lower limit, a window is at worst full. */
    private long window(long start) {
        long count = sum(start, start + period - 1);
        return policy.limit() < windowsFilledUnder ? Math.min(count, policy.limit()) : count;
    }

    private static boolean isLower(Policy one, Policy another) {
        return one.limit() < another.limit() || one.capacity() < another.capacity();
    }

    private static boolean isSame(Policy one, Policy another) {
        return !isLower(one, another) && !isLower(another, one);
    }

    private BigInteger drainsInMaxWait() {
        return big(policy.maxWait().toNanos() / 1000).multiply(big(policy.limit()));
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
        return Duration.of(low, ChronoUnit.MICROS);
    }

    private BigInteger scaled(long units) {
        return big(units).multiply(big(period));
    }

    private static BigInteger big(long value) {
        return BigInteger.valueOf(value);
    }
}
