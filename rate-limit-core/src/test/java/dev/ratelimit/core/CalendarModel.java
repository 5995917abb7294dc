package dev.ratelimit.core;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.stream.Stream;

/** A customer's calendar quota, worked out by walking through the days. It shares no code with the limiter. */
final class CalendarModel {

    private final Period period;
    private Window window = new Window(Instant.MIN);
    private Instant lastCharge = Instant.MIN;
    private boolean provisional;

    CalendarModel(Period period) {
        this.period = period;
    }

    /** What a request knows of the customer. The anchor is null if none is stated. */
    record Terms(ZoneId zone, LocalDateTime anchor, boolean known) {}

    static final class Window {
        Instant end;
        long used;

        Window(Instant end) {
            this.end = end;
        }
    }

    Instant nextBoundary(Terms terms, Instant after) {
        LocalDateTime anchor = terms.anchor() != null ? terms.anchor() : defaultAnchor();
        return Stream.iterate(LocalDate.ofInstant(after, terms.zone()).minusDays(2), day -> day.plusDays(1))
                .filter(day -> startsAWindow(day, anchor.toLocalDate()))
                .map(day -> ZonedDateTime.of(day, anchor.toLocalTime(), terms.zone())
                        .toInstant())
                .filter(after::isBefore)
                .findFirst()
                .orElseThrow();
    }

    private LocalDateTime defaultAnchor() {
        return LocalDate.of(2024, 1, 1).atStartOfDay(); // a Monday
    }

    @SuppressWarnings("JavaPeriodGetDays") // the months are read too
    private boolean startsAWindow(LocalDate day, LocalDate anchor) {
        if (period.getDays() > 0) {
            return ChronoUnit.DAYS.between(anchor, day) % period.getDays() == 0;
        }
        return day.getDayOfMonth() == Math.min(anchor.getDayOfMonth(), day.lengthOfMonth())
                && YearMonth.from(anchor).until(YearMonth.from(day), ChronoUnit.MONTHS) % period.toTotalMonths() == 0;
    }

    /** The window that a request finds, or would open. */
    Window windowAt(Terms terms, Instant now) {
        if (provisional && terms.known()) {
            window.end = nextBoundary(terms, lastCharge);
            provisional = false;
        }
        return window.used > 0 && now.isBefore(window.end) ? window : new Window(nextBoundary(terms, now));
    }

    Window charge(Terms terms, Instant now, long cost) {
        Window found = windowAt(terms, now);
        if (found != window) {
            window = found;
            provisional = !terms.known();
        }
        window.used += cost;
        lastCharge = now;
        return window;
    }

    void refund(Terms terms, Instant now, Window chargedTo, long unused) {
        if (windowAt(terms, now) == chargedTo) {
            chargedTo.used -= unused;
        }
    }

    void reset() {
        window = new Window(Instant.MIN);
    }
}
