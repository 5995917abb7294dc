package dev.ratelimit.spring.internal.expression;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** The root object of the expressions for one call. {@link ExpressionChecker} lists the members that expressions can use. */
public final class ExpressionRoot {

    private static final Cache<String, IpRange> RANGES =
            Caffeine.newBuilder().maximumSize(1000).build();

    private final UserResolver users;
    private final Variables variables;
    private UserResolver.@Nullable User user;
    private boolean userIsKnown;
    private @Nullable RequestView request;
    private @Nullable String addressKey;
    private @Nullable String plan;

    private @Nullable Boolean exempt;
    private boolean readingExempt;
    private boolean readingKey;
    private int status;
    private @Nullable Object result;
    private @Nullable Throwable exception;
    private @Nullable AwaitedValues awaited;

    public ExpressionRoot(@Nullable RequestView request, UserResolver users, Variables variables) {
        this.request = request;
        this.users = users;
        this.variables = variables;
    }

    public @Nullable Object getRequest() {
        return request == null ? null : request.request();
    }

    public @Nullable Object getExchange() {
        return request == null ? null : request.exchange();
    }

    /** The address as it is counted, so that a client cannot change its key by moving within its IPv6 network. */
    public @Nullable String getIp() {
        if (request == null && readingKey) {
            // Otherwise all such calls would share a key with "null" in it.
            throw new IllegalStateException("There is no request");
        }
        return request == null ? null : request.countedAddress();
    }

    public @Nullable String header(String name) {
        return request == null ? null : forKey(RequestView.Part.HEADER, name, request.header(name));
    }

    public @Nullable String param(String name) {
        return request == null ? null : forKey(RequestView.Part.PARAMETER, name, request.param(name));
    }

    public @Nullable Object attribute(String name) {
        return request == null ? null : request.attribute(name);
    }

    /** An exemption must not extend to everyone behind a proxy whose own address is in the range. */
    public boolean from(String range) {
        IpAddress address = request == null ? null : request.address();
        return address != null
                && RANGES.get(range, IpRange::parse).contains(address)
                && !(readingExempt && requireNonNull(request).addressIsProxy());
    }

    public boolean hasRole(String role) {
        UserResolver.User known = user();
        return known != null && (known.hasRole().test(role) || (request != null && request.isUserInRole(role)));
    }

    public @Nullable Object getPrincipal() {
        UserResolver.User known = user();
        return known == null ? null : known.principal();
    }

    public @Nullable Object getAuthentication() {
        UserResolver.User known = user();
        return known == null ? null : known.authentication();
    }

    public int getStatus() {
        return status;
    }

    public @Nullable Object getResponse() {
        return request == null ? null : request.response();
    }

    public @Nullable Object getResult() {
        return result;
    }

    public @Nullable Throwable getException() {
        return exception;
    }

    /** Null if neither a user nor a request is known. */
    public @Nullable String clientKey() {
        UserResolver.User known = user();
        if (known == null || !StringUtils.hasText(known.name())) {
            return addressKey();
        }
        users.countedByName(known);
        return Keys.user(known.name());
    }

    public @Nullable String addressKey() {
        if (addressKey == null && request != null) {
            String address = request.countedAddress();
            addressKey = address.equals(Keys.GLOBAL) ? Keys.GLOBAL : "ip:" + address;
        }
        return addressKey;
    }

    /** The plan is the same for all rules, so it is evaluated once. */
    public String plan(Supplier<String> evaluation) {
        if (plan == null) {
            plan = evaluation.get();
        }
        return plan;
    }

    /** The exemption is the same for all rules, so it is evaluated once. A call outside a request is never exempt. */
    public boolean isExempt(BooleanSupplier evaluation) {
        if (exempt == null) {
            readingExempt = true;
            try {
                exempt = request != null && evaluation.getAsBoolean();
            } finally {
                readingExempt = false;
            }
        }
        return exempt;
    }

    /** Evaluates an expression, and awaits its value if that is a {@code Mono}. */
    @Nullable
    Object valueOf(RuleExpression expression, Supplier<@Nullable Object> evaluation) {
        if (hasResult()) {
            return evaluation.get(); // the end of a call waits for nothing
        }
        if (awaited != null) {
            return awaited.get(expression, evaluation);
        }
        Object value = evaluation.get();
        return value != null && ExpressionValues.isMono(value.getClass()) ? AwaitedValues.block(value) : value;
    }

    public void setAwaitedValues(@Nullable AwaitedValues values) {
        awaited = values;
    }

    public void setUser(UserResolver.@Nullable User known) {
        user = known;
        userIsKnown = true;
    }

    public @Nullable RequestView view() {
        return request;
    }

    public Variables variables() {
        return variables;
    }

    public void forgetRequest() {
        request = null;
    }

    @Nullable
    Object variable(String policy, String name) {
        Object value = variables.get(policy, name);
        return variables.arePathVariables() ? forKey(RequestView.Part.PATH_VARIABLE, name, (String) value) : value;
    }

    /** Evaluates a key. Only a key sees values as the handler reads them, since a condition compares their text. */
    public String readingKey(Supplier<String> key) {
        readingKey = true;
        try {
            return key.get();
        } finally {
            readingKey = false;
        }
    }

    private @Nullable String forKey(RequestView.Part part, String name, @Nullable String text) {
        return readingKey && request != null && text != null ? request.asHandlerReads(part, name, text) : text;
    }

    boolean hasResult() {
        return status != 0;
    }

    /** Read once, so that it is still known after the thread's security context has been cleared. */
    public UserResolver.@Nullable User user() {
        if (!userIsKnown) {
            setUser(users.current(request));
        }
        return user;
    }

    public void setResult(int finalStatus, @Nullable Object returned, @Nullable Throwable thrown) {
        result = returned;
        status = finalStatus;
        exception = thrown;
    }
}
