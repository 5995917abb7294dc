package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a policy or an annotation says about its period, with the algorithm that follows from that.
 *
 * @param prefix what comes before a setting's name in an error message
 */
public record PeriodSettings(
        String prefix,
        @Nullable String period,
        @Nullable String zone,
        @Nullable String anchor) {

    private static final Pattern SHORT_PERIOD = Pattern.compile("(?i)\\d+(w|mo|y)");
    private static final Pattern ISO_PERIOD = Pattern.compile("(?i)P[^T]*[WMY][^T]*");

    /** The default algorithm gives way to a calendar, and a stated one does not. */
    public void applyTo(Policy.Builder builder, @Nullable Algorithm stated, Algorithm byDefault) {
        boolean needsCalendar = zone != null || anchor != null;
        if (period != null) {
            Period calendarPeriod = parseCalendarPeriod(period.strip());
            if (calendarPeriod == null) {
                builder.period(Durations.parse(prefix + "period", period, "500ms, 1m, 1d, 1w, 1mo or PT1H"));
            } else {
                builder.period(calendarPeriod);
                needsCalendar |= calendarPeriod.toTotalMonths() != 0;
            }
        }
        if (zone != null) {
            builder.zone(parseZone(zone.strip()));
        }
        if (anchor != null) {
            applyAnchor(builder, anchor.strip());
        }
        builder.algorithm(requireNonNullElse(stated, needsCalendar ? Algorithm.FIXED_WINDOW : byDefault));
    }

    /** Returns null unless the text counts in weeks, months or years. */
    private @Nullable Period parseCalendarPeriod(String text) {
        if (text.matches("\\d+M")) {
            throw wrong("period", text, "could mean minutes or months", "Write 1m for a minute, or 1mo for a month");
        }
        String iso = SHORT_PERIOD.matcher(text).matches() ? "P" + text.replaceAll("(?i)mo", "M") : text;
        try {
            return ISO_PERIOD.matcher(iso).matches() ? Period.parse(iso) : null;
        } catch (DateTimeException | ArithmeticException e) {
            throw wrong("period", text, "is not a period", "Write it like 1w, 3mo, 1y or P1M");
        }
    }

    private ZoneId parseZone(String text) {
        try {
            return ZoneId.of(text);
        } catch (DateTimeException e) {
            throw wrong(
                    "zone",
                    text,
                    "is not a time zone",
                    "Write it like Europe/Paris or UTC, in that letter case, or like \"+10:00\", in quotes");
        }
    }

    private void applyAnchor(Policy.Builder builder, String text) {
        try {
            builder.anchor(LocalDateTime.parse(text.contains(":") ? text : text + "T00:00"));
        } catch (DateTimeException | IllegalArgumentException e) {
            throw wrong(
                    "anchor",
                    text,
                    "is not a date, or a date and a time",
                    "Write it like 2026-01-31 or 2026-01-31T09:00, and put any offset in zone");
        }
    }

    private InvalidRateLimitConfigurationException wrong(String setting, String text, String problem, String fix) {
        return new InvalidRateLimitConfigurationException(prefix + setting, "'" + text + "' " + problem, fix);
    }
}
