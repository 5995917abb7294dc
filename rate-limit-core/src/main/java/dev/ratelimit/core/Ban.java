package dev.ratelimit.core;

import java.time.Duration;

/**
 * When a policy blocks a key that it keeps refusing.
 *
 * @param after how many refusals start a ban
 * @param within the time in which they must fall
 * @param duration how long the ban lasts
 */
public record Ban(int after, Duration within, Duration duration) {}
