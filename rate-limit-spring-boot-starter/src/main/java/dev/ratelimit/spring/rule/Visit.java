package dev.ratelimit.spring.rule;

import dev.ratelimit.core.internal.support.IpAddress;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The HTTP request that a call belongs to. No servlet type shows here, since an application may have none. */
public interface Visit {

    Object request();

    Object response();

    @Nullable
    String header(String name);

    @Nullable
    String param(String name);

    /** Null if the client has no IP address, as on a Unix socket. */
    @Nullable
    IpAddress address();

    /** The address as it is counted, without the {@code ip:}. */
    String client();

    @Nullable
    Principal principal();

    boolean isUserInRole(String role);

    /** The rules, less those whose policy this request paid before an async, error or forward dispatch. */
    List<Rule> unpaid(List<Rule> rules);

    /** Takes note of a gate's result; if it is advertised, in the response's headers too. */
    void record(Passage passage, boolean advertised);

    /** Has the passage settled when the response is complete, or returns false if that cannot be seen. */
    boolean settleAtEnd(Passage passage);

    /** Finds the request of the calling thread. */
    @FunctionalInterface
    interface Source {
        @Nullable
        Visit current();
    }
}
