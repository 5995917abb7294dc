package dev.ratelimit.core.internal.algorithm;

import dev.ratelimit.core.Policy;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Says where fixed windows start: whenever the zone's clocks show the anchor plus a whole number of periods. Each boundary
 * is computed from the anchor, so a short month does not move the later ones. Times are in microseconds.
 *
 * @param months the period in months, or 0 if it is not counted in months
 * @param period the period's usual length
 * @param provisional whether this only stands in for a customer's own calendar, which is not known
 */
public record WindowCalendar(long months, long period, ZoneId zone, LocalDateTime anchor, boolean provisional) {

    private static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);
    private static final LocalDateTime MONDAY = EPOCH.plusDays(4);
    private static final long HOUR = TimeUnit.HOURS.toMicros(1);
    private static final long WEEK = TimeUnit.DAYS.toMicros(7);

    /** Returns null if the policy has no calendar, so that any windows it has are aligned to the epoch. */
    static @Nullable WindowCalendar of(Policy policy, long period) {
        if (policy.calendarPeriod().isEmpty()
                && policy.zone().isEmpty()
                && policy.anchor().isEmpty()) {
            return null;
        }
        long months = policy.calendarPeriod().map(Period::toTotalMonths).orElse(0L);
        return new WindowCalendar(
                months,
                period,
                policy.zone().orElse(ZoneOffset.UTC),
                policy.anchor().orElse(months == 0 && period % WEEK == 0 ? MONDAY : EPOCH),
                false);
    }

    static WindowCalendar ofEpoch(long period) {
        return new WindowCalendar(0, period, ZoneOffset.UTC, EPOCH, false);
    }

    WindowCalendar asProvisional() {
        return new WindowCalendar(months, period, zone, anchor, true);
    }

    /** The start of the window that holds a time. */
    public long start(long time) {
        return boundaryFrom(time, 0);
    }

    /** The end of the window that holds a time. */
    public long end(long time) {
        return boundaryFrom(time, 1);
    }

    private long boundaryFrom(long time, int windows) {
        LocalDateTime local = LocalDateTime.ofInstant(Instant.EPOCH.plus(time, ChronoUnit.MICROS), zone);
        long sinceAnchor = micros(local.toInstant(ZoneOffset.UTC)) - micros(anchor.toInstant(ZoneOffset.UTC));
        if (period <= HOUR) {
            // Short windows keep their length, so an hour that the clocks repeat has all of its windows again.
            return time - Math.floorMod(sinceAnchor, period) + windows * period;
        }
        long index = Math.floorDiv(sinceAnchor, period);
        while (boundary(index) > time) {
            index--;
        }
        while (boundary(index + 1) <= time) {
            index++;
        }
        return boundary(index + windows);
    }

    private long boundary(long index) {
        LocalDateTime local =
                months > 0 ? anchor.plusMonths(index * months) : anchor.plus(index * period, ChronoUnit.MICROS);
        return micros(local.atZone(zone).toInstant());
    }

    private static long micros(Instant instant) {
        return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
    }
}
