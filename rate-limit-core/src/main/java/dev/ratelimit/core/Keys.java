package dev.ratelimit.core;

import dev.ratelimit.core.internal.support.IpAddress;

/** Spells keys as the filter and the annotation do, so that code can reach the same counters. */
public final class Keys {

    /** Everyone together. */
    public static final String GLOBAL = "global";

    private Keys() {}

    /** The key of an authenticated user. */
    public static String user(String name) {
        return "user:" + name;
    }

    /**
     * The key of an address, however it is spelled. An IPv6 address stands for its /56 network. Any other text, such
     * as a network with its length, is used as given.
     */
    public static String ip(String address) {
        return ip(address, IpAddress.DEFAULT_IPV6_PREFIX);
    }

    /** As {@link #ip(String)}, where {@code rate-limit.ipv6-prefix} is not the default. */
    public static String ip(String address, int ipv6Prefix) {
        IpAddress parsed = IpAddress.parse(address);
        return "ip:" + (parsed == null ? address : parsed.client(ipv6Prefix));
    }

    /** The key that a key expression with this value gives. */
    public static String value(Object value) {
        return "value:" + value;
    }

    /** The part of a key after its prefix, such as {@code acme} for {@code user:acme}. A key without a prefix is returned whole. */
    public static String nameOf(String key) {
        return key.substring(key.indexOf(':') + 1);
    }
}
