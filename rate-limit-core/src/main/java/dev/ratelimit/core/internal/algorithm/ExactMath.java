package dev.ratelimit.core.internal.algorithm;

/** The one multiply-divide, for products that a {@code long} cannot hold. */
final class ExactMath {

    /** Beyond any usage or time, yet safe to add to one. */
    private static final long HUGE = 1L << 61;

    private ExactMath() {}

    /**
     * {@code (a * b + c) / d} rounded down, for d below 2^52, or about {@link #HUGE} if that is less. Only c may be
     * negative, and the sum may not. The remainder is {@code a * b + c - result * d}, even where that overflows.
     */
    static long mulDiv(long a, long b, long c, long d) {
        long product = a * b;
        if (Math.multiplyHigh(a, b) == 0 && product >>> 60 == 0) {
            return (product + c) / d;
        }
        double estimate = (double) a * (double) b / (double) d;
        if (estimate >= (double) HUGE) {
            return HUGE;
        }
        // The estimate is off by 2^10 at most, so what it leaves over fits a long, and overflows on the way cancel out.
        long quotient = (long) estimate;
        return quotient + Math.floorDiv(product + c - quotient * d, d);
    }
}
