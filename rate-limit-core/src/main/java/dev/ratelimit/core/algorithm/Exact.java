package dev.ratelimit.core.algorithm;

import java.math.BigInteger;

/** The one multiply-divide, for products that a {@code long} cannot hold. */
final class Exact {

    /** Beyond any usage or time, yet safe to add to one. */
    private static final long HUGE = 1L << 61;

    private Exact() {}

    /**
     * {@code (a * b + c) / d} rounded down, or {@link #HUGE} if that is less. Only {@code c} may be negative, and the sum
     * may not. The remainder is {@code a * b + c - result * d}, even where that overflows on the way.
     */
    static long floor(long a, long b, long c, long d) {
        long product = a * b;
        if (Math.multiplyHigh(a, b) == 0 && product >>> 60 == 0) {
            return (product + c) / d;
        }
        return BigInteger.valueOf(a)
                .multiply(BigInteger.valueOf(b))
                .add(BigInteger.valueOf(c))
                .divide(BigInteger.valueOf(d))
                .min(BigInteger.valueOf(HUGE))
                .longValue();
    }
}
