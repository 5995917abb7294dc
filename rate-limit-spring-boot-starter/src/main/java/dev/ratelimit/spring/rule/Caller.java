package dev.ratelimit.spring.rule;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** One call at one gate, and the root object of its expressions: each public member is part of their language. */
public final class Caller {

    private static final Cache<String, IpRange> RANGES =
            Caffeine.newBuilder().maximumSize(1000).build();

    private final @Nullable Visit visit;
    private final Users users;
    private final Variables variables;
    private Users.@Nullable User user;
    private boolean userIsKnown;
    private int status;
    private @Nullable Throwable exception;

    Caller(@Nullable Visit visit, Users users, Variables variables) {
        this.visit = visit;
        this.users = users;
        this.variables = variables;
    }

    public @Nullable Object getRequest() {
        return visit == null ? null : visit.request();
    }

    /** As it is counted, so that a key built from it cannot be rotated within an IPv6 network. */
    public @Nullable String getIp() {
        return visit == null ? null : visit.client();
    }

    public @Nullable String header(String name) {
        return visit == null ? null : visit.header(name);
    }

    public @Nullable String param(String name) {
        return visit == null ? null : visit.param(name);
    }

    public boolean from(String range) {
        IpAddress address = visit == null ? null : visit.address();
        return address != null && RANGES.get(range, IpRange::parse).contains(address);
    }

    public boolean hasRole(String role) {
        Users.User known = user();
        return known != null && (known.hasRole().test(role) || (visit != null && visit.isUserInRole(role)));
    }

    public @Nullable Object getPrincipal() {
        Users.User known = user();
        return known == null ? null : known.principal();
    }

    public @Nullable Object getAuthentication() {
        Users.User known = user();
        return known == null ? null : known.authentication();
    }

    public int getStatus() {
        return status;
    }

    public @Nullable Object getResponse() {
        return visit == null ? null : visit.response();
    }

    public @Nullable Throwable getException() {
        return exception;
    }

    String clientKey() {
        Users.User known = user();
        return known == null || !StringUtils.hasText(known.name()) ? addressKey() : Keys.user(known.name());
    }

    String addressKey() {
        return visit == null ? Keys.GLOBAL : "ip:" + visit.client();
    }

    Variables variables() {
        return variables;
    }

    /** Read once, so that it is still known after the thread's security context has been cleared. */
    Users.@Nullable User user() {
        if (!userIsKnown) {
            user = users.current(visit);
            userIsKnown = true;
        }
        return user;
    }

    void ended(int finalStatus, @Nullable Throwable thrown) {
        status = finalStatus;
        exception = thrown;
    }
}
