package dev.ratelimit.spring.internal.http;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the client in a forwarded header. Each proxy appends the address that connected to it, and a client can write
 * anything in front of that. So the header is read from the right, up to the first address that is not a trusted proxy.
 */
public final class ProxyChain {

    public static final String X_FORWARDED_FOR = "X-Forwarded-For";
    public static final String FORWARDED = "Forwarded";

    private static final Pattern FOR_PARAMETER = Pattern.compile("(?i)(?:^|;)\\s*for=\"?([^\";]*)");
    private static final int MAX_PROXIES = 32;

    private final List<IpRange> trusted;

    public ProxyChain(List<IpRange> trusted) {
        this.trusted = trusted;
    }

    /**
     * An entry that is not an address ends the search, and the proxy that passed it on is counted instead.
     *
     * @param peer the other end of the connection
     * @param value all the header's values, joined by commas
     */
    public @Nullable IpAddress client(@Nullable IpAddress peer, String header, String value) {
        IpAddress client = peer;
        int end = value.length();
        for (int hops = 0; hops < MAX_PROXIES && end > 0 && isTrusted(client); hops++) {
            int comma = value.lastIndexOf(',', end - 1);
            IpAddress earlier =
                    addressIn(header, value.substring(comma + 1, end).strip());
            if (earlier == null) {
                break;
            }
            client = earlier;
            end = comma;
        }
        return client;
    }

    private boolean isTrusted(@Nullable IpAddress address) {
        return address != null && IpRange.anyContains(trusted, address);
    }

    private static @Nullable IpAddress addressIn(String header, String entry) {
        if (!header.equalsIgnoreCase(FORWARDED)) {
            return IpAddress.parse(entry);
        }
        Matcher parameter = FOR_PARAMETER.matcher(entry);
        return parameter.find() ? IpAddress.parse(parameter.group(1)) : null;
    }
}
