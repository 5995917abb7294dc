package dev.ratelimit.spring.rule;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whom a rule counts and how, as written in a policy or an annotation. Null where nothing is stated. */
public record Terms(
        @Nullable Text key,
        @Nullable Text cost,
        @Nullable Text when,
        @Nullable Text refundWhen,
        Set<HeaderFamily> headers) {

    /** A value, and the property or attribute that holds it. */
    public record Text(String place, String value) {

        public static @Nullable Text of(String place, @Nullable String value) {
            return value == null ? null : new Text(place, value);
        }

        boolean is(String keyword) {
            return value.strip().equalsIgnoreCase(keyword);
        }
    }

    /** These terms, with those of an annotation in place of them where it states any. */
    public Terms overriddenBy(@Nullable Text key, @Nullable Text cost, @Nullable Text when, @Nullable Text refundWhen) {
        return new Terms(
                key != null ? key : this.key,
                cost != null ? cost : this.cost,
                when != null ? when : this.when,
                refundWhen != null ? refundWhen : this.refundWhen,
                headers);
    }
}
