package dev.ratelimit.spring.internal.expression;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.claim.RefusalReason;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.security.Principal;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Converts the value of an expression to a key, a cost, a condition or a plan. */
public final class ExpressionValues {

    public static final long NEVER_FITS = RefusalReason.INVALID_COST;
    public static final long KEEPS_ESTIMATE = -1;

    /** The types for which equal values always have equal text. */
    private static final List<Class<?>> KEY_TYPES = List.of(
            CharSequence.class, Character.class, Number.class, Boolean.class, Enum.class, UUID.class, Principal.class);

    private static final @Nullable Class<?> MONO = ClassUtils.isPresent("reactor.core.publisher.Mono", null)
            ? ClassUtils.resolveClassName("reactor.core.publisher.Mono", null)
            : null;

    private static final int LONGEST_NUMBER = 64;
    private static final BigDecimal LARGEST_COST = BigDecimal.valueOf(NEVER_FITS);

    private ExpressionValues() {}

    /** Returns an empty string for a null or blank value, which is then counted by client. */
    public static String key(@Nullable Object value) {
        if (value == null) {
            return "";
        }
        if (!isKey(value.getClass())) {
            throw new WrongType(value, "a key");
        }
        String text = value instanceof Principal principal
                ? principal.getName()
                : value instanceof Enum<?> constant ? constant.name() : value.toString();
        return text == null || text.isBlank() ? "" : Keys.value(text);
    }

    static boolean mayBeKey(Class<?> declared) {
        Class<?> type = ClassUtils.resolvePrimitiveIfNecessary(declared);
        return isKey(type) || isMono(type) || KEY_TYPES.stream().anyMatch(type::isAssignableFrom);
    }

    static boolean isMono(Class<?> type) {
        return MONO != null && MONO.isAssignableFrom(type);
    }

    private static boolean isKey(Class<?> type) {
        for (Class<?> keyType : KEY_TYPES) {
            if (keyType.isAssignableFrom(type)) {
                return true;
            }
        }
        return false;
    }

    public static long cost(@Nullable Object value) {
        return Math.max(amount(value, 1, NEVER_FITS), 1);
    }

    public static long actualCost(@Nullable Object value) {
        return amount(value, KEEPS_ESTIMATE, KEEPS_ESTIMATE);
    }

    /** Rounds up. A negative or overlong number is invalid. */
    private static long amount(@Nullable Object value, long ifAbsent, long ifInvalid) {
        if (value != null && !(value instanceof Number) && !(value instanceof CharSequence)) {
            throw new WrongType(value, "a cost");
        }
        String text = value == null ? "" : value.toString().strip();
        if (text.isEmpty() || text.length() > LONGEST_NUMBER) {
            return text.isEmpty() ? ifAbsent : ifInvalid;
        }
        BigDecimal cost = new BigDecimal(text);
        if (cost.signum() <= 0) {
            return cost.signum() == 0 ? 0 : ifInvalid;
        }
        // Bounded before it is rounded, since rounding 1e999999999 would take for ever.
        return cost.max(BigDecimal.ONE)
                .min(LARGEST_COST)
                .setScale(0, RoundingMode.CEILING)
                .longValue();
    }

    /** True counts as 1, so that a condition can be a priority. */
    public static int priority(@Nullable Object value) {
        if (value instanceof Number number) {
            return (int) number.doubleValue(); // unlike intValue, this never wraps around
        }
        if (value instanceof CharSequence text) {
            return text.isEmpty() ? 0 : Integer.parseInt(text.toString().strip());
        }
        if (value == null || value instanceof Boolean) {
            return Boolean.TRUE.equals(value) ? 1 : 0;
        }
        throw new WrongType(value, "a whole number");
    }

    public static boolean condition(@Nullable Object value) {
        if (value instanceof Boolean truth) {
            return truth;
        }
        throw new WrongType(value, "true or false");
    }

    /** Empty for the base plan. */
    public static String plan(@Nullable Object value) {
        return value == null ? "" : value instanceof Enum<?> constant ? constant.name() : value.toString();
    }

    static final class WrongType extends RuntimeException {

        private static final long serialVersionUID = 1L;

        WrongType(@Nullable Object value, String wanted) {
            super(
                    (value == null ? "null" : "a " + value.getClass().getName()) + " is not " + wanted,
                    null,
                    false,
                    false);
        }
    }
}
