package dev.ratelimit.spring.web.address;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Finds a request's client. Each proxy appends its own peer, so the header is read from the right, as far as trust goes. */
public final class ClientAddresses {

    static final String X_FORWARDED_FOR = "X-Forwarded-For";

    private static final Log LOG = LogFactory.getLog(ClientAddresses.class);
    private static final Pattern FOR_PARAMETER = Pattern.compile("(?i)(?:^|;)\\s*for=\"?([^\";]*)");
    private static final int MOST_PROXIES = 32;

    private final List<IpRange> trusted;
    private final boolean rfc7239;
    private final AtomicBoolean warned = new AtomicBoolean();

    /** With {@code rfc7239}, the application has told Boot that its proxy writes {@code Forwarded}. */
    public ClientAddresses(List<IpRange> trusted, boolean rfc7239) {
        this.trusted = trusted;
        this.rfc7239 = rfc7239;
    }

    public @Nullable IpAddress of(HttpServletRequest request) {
        Arrival arrival = Arrival.of(request, rfc7239 ? "Forwarded" : X_FORWARDED_FOR);
        if (!trusted.isEmpty() || arrival.believedLeftmost()) {
            return fromTheRight(arrival, trusted.isEmpty() ? IpRange.PRIVATE : trusted);
        }
        String remote = requireNonNullElse(request.getRemoteAddr(), "");
        IpAddress address = IpAddress.parse(remote);
        if (address != null
                && !arrival.forwarded().isEmpty()
                && remote.equals(arrival.peer())
                && request.getAttribute(Arrival.class.getName()) == null) {
            warnOfUntrustedProxy(address);
        }
        return address != null ? address : IpAddress.parse(arrival.peer());
    }

    /** An entry that is no address ends the search, and the proxy that passed it on is counted instead. */
    private @Nullable IpAddress fromTheRight(Arrival arrival, List<IpRange> proxies) {
        IpAddress client = IpAddress.parse(arrival.peer());
        String header = arrival.forwarded();
        int end = header.length();
        for (int hops = 0;
                hops < MOST_PROXIES && end > 0 && client != null && IpRange.anyContains(proxies, client);
                hops++) {
            int comma = header.lastIndexOf(',', end - 1);
            IpAddress earlier = addressIn(header.substring(comma + 1, end).strip());
            if (earlier == null) {
                break;
            }
            client = earlier;
            end = comma;
        }
        return client;
    }

    private @Nullable IpAddress addressIn(String entry) {
        if (!rfc7239) {
            return IpAddress.parse(entry);
        }
        Matcher parameter = FOR_PARAMETER.matcher(entry);
        return parameter.find() ? IpAddress.parse(parameter.group(1)) : null;
    }

    private void warnOfUntrustedProxy(IpAddress peer) {
        if (!warned.get() && IpRange.anyContains(IpRange.PRIVATE, peer) && !warned.getAndSet(true)) {
            LOG.warn(
                    "Forwarded requests arrive from a private address that nothing is set to trust, so all clients behind"
                            + " it share one limit. If that is your proxy, set rate-limit.trusted-proxies to its address, or to private.");
        }
    }
}
