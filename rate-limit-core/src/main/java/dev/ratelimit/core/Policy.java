package dev.ratelimit.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.algorithm.Limit;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A named limit, with the plans that override it. It is immutable, and {@link #builder} makes one. */
public final class Policy {

    private static final Pattern NAME = Pattern.compile("[a-z][a-z0-9-]*");
    private static final Duration SHORTEST_PERIOD = Duration.ofMillis(1);
    private static final Duration LONGEST_PERIOD = Duration.ofDays(366);
    private static final Duration LEAKY_MAX_WAIT = Duration.ofSeconds(10);
    private static final long LARGEST_LIMIT = 1_000_000_000_000L;

    private final String name;
    private final Algorithm algorithm;
    private final long limit;
    private final long capacity;
    private final Duration period;
    private final Duration maxWait;
    private final boolean shadow;
    private final boolean unlimited;
    private final @Nullable Double tolerance;
    private final @Nullable OnFailure onFailure;
    private final Map<String, Policy> plans;

    private Policy(Builder builder, Quota quota, Map<String, Policy> plans) {
        name = builder.name;
        algorithm = builder.algorithm;
        limit = quota.limit();
        capacity = requireNonNullElse(quota.burst(), limit);
        period = requireNonNull(builder.period);
        maxWait = requireNonNullElse(
                builder.maxWait, algorithm == Algorithm.LEAKY_BUCKET ? LEAKY_MAX_WAIT : Duration.ZERO);
        shadow = builder.shadow;
        unlimited = quota.unlimited();
        tolerance = builder.tolerance;
        onFailure = builder.onFailure;
        this.plans = plans;
    }

    /** Starts a policy. Its name matches {@code [a-z][a-z0-9-]*}. */
    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** The name, under which the counters are stored. */
    public String name() {
        return name;
    }

    /** How the limit is applied. */
    public Algorithm algorithm() {
        return algorithm;
    }

    /** The cost admitted per period. */
    public long limit() {
        return limit;
    }

    /** The most that can be admitted at once: the burst of a bucket, the limit of a window. */
    public long capacity() {
        return capacity;
    }

    /** The time that the limit applies to. */
    public Duration period() {
        return period;
    }

    /** The longest that an admitted request is held. */
    public Duration maxWait() {
        return maxWait;
    }

    /** Whether this policy only counts, and never refuses or holds. */
    public boolean shadow() {
        return shadow;
    }

    /** Whether this is a plan that counts nothing. */
    public boolean unlimited() {
        return unlimited;
    }

    /** This policy's own tolerance on Redis, if it has one. */
    public Optional<Double> tolerance() {
        return Optional.ofNullable(tolerance);
    }

    /** What this policy does while Redis cannot be reached, if it states that itself. */
    public Optional<OnFailure> onFailure() {
        return Optional.ofNullable(onFailure);
    }

    /** For each plan, this policy with that plan's limit. The map ignores the letter case of a plan's name. */
    public Map<String, Policy> plans() {
        return plans;
    }

    /** The limit in a few characters, such as {@code 5-per-1m}. */
    public String rate() {
        return limit + "-per-" + Micros.format(period);
    }

    @Override
    public String toString() {
        return name + ": " + limit + " per " + Micros.format(period) + ", " + algorithm
                + (capacity == limit ? "" : ", burst " + capacity)
                + (maxWait.isZero() ? "" : ", max-wait " + Micros.format(maxWait))
                + (plans.isEmpty() ? "" : ", plans " + plans.keySet())
                + (shadow ? ", shadow" : "");
    }

    private record Quota(long limit, @Nullable Long burst, boolean unlimited) {}

    /** Collects a policy's settings. {@link #limit} and {@link #period} are required. */
    public static final class Builder {

        private final String name;
        private final Map<String, Quota> plans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        private Algorithm algorithm = Algorithm.TOKEN_BUCKET;
        private @Nullable Long limit;
        private @Nullable Long burst;
        private @Nullable Duration period;
        private @Nullable Duration maxWait;
        private boolean shadow;
        private @Nullable Double tolerance;
        private @Nullable OnFailure onFailure;

        private Builder(String name) {
            this.name = name;
        }

        /** The algorithm. The default is the token bucket. */
        public Builder algorithm(Algorithm algorithm) {
            this.algorithm = algorithm;
            return this;
        }

        /** The cost admitted per period: 1 to 10^12, or to 100,000 for the sliding window log. */
        public Builder limit(long limit) {
            this.limit = limit;
            return this;
        }

        /** The period: 1 millisecond to 366 days. */
        public Builder period(Duration period) {
            this.period = period;
            return this;
        }

        /** The most that a bucket admits at once. The default is the limit. */
        public Builder burst(long burst) {
            this.burst = burst;
            return this;
        }

        /** The longest that a bucket makes a request wait. The default is 0 for the token bucket, and 10 s for the leaky bucket. */
        public Builder maxWait(Duration maxWait) {
            this.maxWait = maxWait;
            return this;
        }

        /** Gives a plan its own limit. */
        public Builder plan(String plan, long limit) {
            plans.put(plan, new Quota(limit, null, false));
            return this;
        }

        /** Gives a plan its own limit and burst. */
        public Builder plan(String plan, long limit, long burst) {
            plans.put(plan, new Quota(limit, burst, false));
            return this;
        }

        /** Exempts a plan, so that its requests are neither limited nor counted. */
        public Builder unlimitedPlan(String plan) {
            plans.put(plan, new Quota(Long.MAX_VALUE, null, true));
            return this;
        }

        /** Makes the policy only count, and never refuse or hold a request. Use this to try out a limit. */
        public Builder shadow(boolean shadow) {
            this.shadow = shadow;
            return this;
        }

        /** Lets instances decide without asking Redis, at the price of admitting up to this fraction of the capacity too much (0 to 1). */
        public Builder tolerance(double tolerance) {
            this.tolerance = tolerance;
            return this;
        }

        /** What to do while Redis cannot be reached. */
        public Builder onFailure(OnFailure onFailure) {
            this.onFailure = onFailure;
            return this;
        }

        /**
         * Builds the policy.
         *
         * @throws IllegalArgumentException if a setting is missing, out of range or unused by the algorithm
         */
        public Policy build() {
            if (limit == null || period == null) {
                throw invalid((limit == null ? "limit" : "period") + " is required");
            }
            checkSettings(period);
            Quota base = new Quota(limit, burst, false);
            checkQuota("", base, period);
            Map<String, Policy> planned = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            for (Map.Entry<String, Quota> plan : plans.entrySet()) {
                if (!plan.getValue().unlimited()) {
                    checkQuota("plans." + plan.getKey() + ".", plan.getValue(), period);
                }
                planned.put(plan.getKey(), new Policy(this, plan.getValue(), Map.of()));
            }
            return new Policy(this, base, Collections.unmodifiableMap(planned));
        }

        private void checkSettings(Duration period) {
            check(NAME.matcher(name).matches(), "the name must match " + NAME);
            check(
                    period.compareTo(SHORTEST_PERIOD) >= 0 && period.compareTo(LONGEST_PERIOD) <= 0,
                    "period is " + Micros.format(period) + " but must be from 1ms to 366d");
            check(period.toNanos() % 1000 == 0, "period is " + period + " but must be whole microseconds");
            if (maxWait != null) {
                check(algorithm.isBucket(), "max-wait is only for buckets, not for " + algorithm);
                check(
                        !maxWait.isNegative() && maxWait.compareTo(LONGEST_PERIOD) <= 0,
                        "max-wait is " + Micros.format(maxWait) + " but must be from 0s to 366d");
            }
            if (tolerance != null) {
                check(tolerance >= 0 && tolerance <= 1, "tolerance is " + tolerance + " but must be from 0 to 1");
                check(
                        tolerance == 0 || Limit.canBeTolerant(algorithm),
                        "tolerance is not for " + algorithm + ", which is always exact");
            }
        }

        private void checkQuota(String path, Quota quota, Duration period) {
            checkRange(
                    path + "limit",
                    quota.limit(),
                    algorithm == Algorithm.SLIDING_WINDOW_LOG ? Limit.MAX_LOG_LIMIT : LARGEST_LIMIT);
            Long quotaBurst = quota.burst();
            if (quotaBurst == null) {
                check(burst == null, path + "burst is required, because the policy states a burst");
                return;
            }
            check(algorithm.isBucket(), path + "burst is only for buckets, not for " + algorithm);
            checkRange(path + "burst", quotaBurst, LARGEST_LIMIT);
            check(
                    quotaBurst <= Limit.tenYearsOf(quota.limit(), Micros.of(period)),
                    path + "burst is " + quotaBurst + ", which takes more than 10 years to fill");
        }

        private void checkRange(String setting, long value, long largest) {
            check(value >= 1 && value <= largest, setting + " is " + value + " but must be from 1 to " + largest);
        }

        private void check(boolean holds, String problem) {
            if (!holds) {
                throw invalid(problem);
            }
        }

        private IllegalArgumentException invalid(String problem) {
            return new IllegalArgumentException("Policy '" + name + "': " + problem);
        }
    }
}
