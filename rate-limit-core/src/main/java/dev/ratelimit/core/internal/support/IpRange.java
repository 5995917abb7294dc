package dev.ratelimit.core.internal.support;

import java.util.List;
import java.util.stream.Stream;

/** A CIDR range. {@code bits} counts in the 128 of {@link IpAddress}. */
public record IpRange(IpAddress network, int bits) {

    /** Loopback, link-local, private and carrier-grade NAT addresses. */
    public static final List<IpRange> PRIVATE = Stream.of(
                    "10.0.0.0/8",
                    "172.16.0.0/12",
                    "192.168.0.0/16",
                    "127.0.0.0/8",
                    "169.254.0.0/16",
                    "100.64.0.0/10",
                    "::1",
                    "fc00::/7",
                    "fe80::/10")
            .map(IpRange::parse)
            .toList();

    /** Reads an address or a CIDR range, or throws {@link IllegalArgumentException}. */
    public static IpRange parse(String text) {
        String[] parts = text.strip().split("/", 2);
        IpAddress address = IpAddress.parse(parts[0]);
        if (address != null && (parts.length == 1 || parts[1].matches("\\d{1,3}"))) {
            int bits = parts.length == 1 ? 128 : Integer.parseInt(parts[1]) + (parts[0].contains(":") ? 0 : 96);
            if (bits <= 128) {
                return new IpRange(address.network(bits), bits);
            }
        }
        throw new IllegalArgumentException("'" + text + "' is neither an IP address nor a CIDR range");
    }

    public boolean contains(IpAddress address) {
        return address.network(bits).equals(network);
    }

    public static boolean anyContains(List<IpRange> ranges, IpAddress address) {
        for (IpRange range : ranges) {
            if (range.contains(address)) {
                return true;
            }
        }
        return false;
    }
}
