package dev.ratelimit.core.internal.algorithm;

/** Integer arithmetic whose intermediate products may be too large for a {@code long}. */
public final class ExactMath {

    /** Larger than any usage or time, yet safe to add to one. */
    private static final long HUGE = 1L << 61;

    private ExactMath() {}

    /**
     * Returns {@code (a * b + c) / d} rounded down, but not much more than {@link #HUGE}. The divisor must be below 2^52.
     * Only c may be negative, and the sum must not be. A caller gets the exact remainder from {@code a * b + c - result * d},
     * even where those products overflow.
     */
    public static long mulDiv(long a, long b, long c, long d) {
        long product = a * b;
        if (Math.multiplyHigh(a, b) == 0 && product >>> 60 == 0) {
            return divide(product + c, d);
        }
        double estimate = (double) a * (double) b / (double) d;
        if (estimate >= (double) HUGE) {
            return HUGE;
        }
        // The estimate is off by 2^10 at most, so the rest fits a long, and overflows on the way to it cancel out.
        long quotient = (long) estimate;
        return quotient + divide(product + c - quotient * d, d);
    }

    /** The result is often 0, and a comparison finds that several times faster than a division. */
    private static long divide(long dividend, long divisor) {
        return dividend >= 0 && dividend < divisor ? 0 : Math.floorDiv(dividend, divisor);
    }
}
