package dev.ratelimit.core.internal.algorithm;

/**
 * A counter as Redis reports it.
 *
 * @param at the time of the last charge
 * @param used the usage then; for the sliding counter, that of the window alone
 * @param extra a bucket's credit, the sliding counter's previous window, or the older part of a log's usage
 * @param extraAt when the last of a log's older part was charged
 * @param exactUntil when a log's oldest entry expires, after which its two parts overstate the usage; else 0
 */
public record CounterSnapshot(long at, long used, long extra, long extraAt, long exactUntil) {}
