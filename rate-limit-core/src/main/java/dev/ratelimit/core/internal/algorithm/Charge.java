package dev.ratelimit.core.internal.algorithm;

/**
 * What a counter needs to know of an earlier charge in order to give some of it back.
 *
 * @param at the time that the charge is recorded under
 * @param heldUntil when its call may go ahead
 */
public record Charge(long cost, long at, long heldUntil, Position position) {

    /** This charge as a counter holds it that has added it several times. */
    public Charge times(long copies) {
        return new Charge(cost * copies, at, heldUntil, position);
    }

    /** This charge as if its bucket had held nothing else, which is safe to assume of any bucket. */
    public Charge withoutPosition() {
        return new Charge(cost, at, heldUntil, Position.first(cost));
    }

    /**
     * A token bucket's level just after a charge.
     *
     * @param refunded the {@link RefundHistory#total} at that time
     */
    public record Position(long used, long credit, long refunded) {

        /** The position of a charge that nothing stands before. */
        public static Position first(long cost) {
            return new Position(cost, 0, 0);
        }
    }
}
