package dev.ratelimit.spring.internal.caller;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.config.VersionPin;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What rules can read of the request that a call belongs to. It has no servlet type, as an application may have none. */
public interface RequestView {

    /** The value of {@code request} in expressions. */
    @Nullable
    Object request();

    /** The value of {@code response} in expressions. */
    @Nullable
    Object response();

    /** The value of {@code exchange} in expressions, which only WebFlux has. */
    default @Nullable Object exchange() {
        return null;
    }

    @Nullable
    String header(String name);

    @Nullable
    String param(String name);

    @Nullable
    Object attribute(String name);

    /** One spelling for all the texts that the handler reads as the same value, such as "7" for "07" and a long. */
    default String asHandlerReads(Part part, String name, String text) {
        return text;
    }

    /** Null if the client has no IP address, as on a Unix socket. */
    @Nullable
    IpAddress address();

    /** Whether the request was forwarded, and {@link #address} is that of a proxy whose word is not taken. */
    default boolean addressIsProxy() {
        return false;
    }

    /** Keeps the request to one version of the configuration. Work that has outlived its request has none. */
    default @Nullable VersionPin pin() {
        return null;
    }

    /** The address as it is counted: an IPv4 address, an IPv6 network, "unknown", or "global" where there is only one caller. */
    String countedAddress();

    @Nullable
    Principal principal();

    /** Only a servlet container knows roles of its own. */
    default boolean isUserInRole(String role) {
        return false;
    }

    RequestSnapshot snapshot();

    /** Whether both are views of one request that the server is serving. A snapshot is not. */
    default boolean isSameRequest(@Nullable RequestView other) {
        return false;
    }

    /** Whether the thread on which this is the current request belongs to it, and so may wait for the store. */
    default boolean hasOwnThread() {
        return true;
    }

    /** Called when a reactive call is about to be held, so that a disconnect can cancel it. */
    default void watchForDisconnect() {}

    /** Gives up the request's places in load shedders, because a policy delays or refuses it. */
    default void leavePlaces() {}

    /** Where in a request a value is. */
    enum Part {
        PATH_VARIABLE,
        PARAMETER,
        HEADER
    }

    /** Finds the request of the calling thread. */
    @FunctionalInterface
    interface Source {

        @Nullable
        RequestView current();

        /** Asks the servers in turn, and the {@link CallerContext}. */
        static Source of(List<Source> servers) {
            return () -> CallerContext.current(servers);
        }
    }
}
