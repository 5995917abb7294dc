package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Decision;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.Set;

/** A decision, with what a response may say of it. */
public record Verdict(Decision decision, String label, Set<HeaderFamily> headers) {

    private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

    /** Orders by the wait, in which a cost that can never fit comes last. */
    public static final Comparator<Verdict> BY_WAIT =
            Comparator.comparing(verdict -> verdict.decision.retryAfter().orElse(NEVER));
}
