package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import dev.ratelimit.spring.internal.http.ProxyChain;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Finds the client's address, in a way that the client cannot forge under any of Boot's forwarded-header settings. */
public final class ClientAddressResolver {

    private static final Log LOG = LogFactory.getLog(ClientAddressResolver.class);

    private final boolean hasTrustedProxies;
    private final ProxyChain proxies;
    private final String header;
    private final AtomicBoolean warned = new AtomicBoolean();

    /** The header is the one in which the application's proxies name their clients. */
    public ClientAddressResolver(List<IpRange> trusted, String header) {
        this.header = header;
        hasTrustedProxies = !trusted.isEmpty();
        proxies = new ProxyChain(hasTrustedProxies ? trusted : IpRange.PRIVATE);
    }

    @Nullable
    IpAddress resolve(HttpServletRequest request) {
        OriginalPeer peer = OriginalPeer.of(request, header);
        if (hasTrustedProxies || peer.remoteAddressIsForgeable()) {
            return proxies.client(IpAddress.parse(peer.address()), header, peer.forwarded());
        }
        String remote = requireNonNullElse(request.getRemoteAddr(), "");
        IpAddress address = IpAddress.parse(remote);
        if (address != null
                && !peer.forwarded().isEmpty()
                && remote.equals(peer.address())
                && request.getAttribute(OriginalPeer.class.getName()) == null) {
            warnOfUntrustedProxy(address);
        }
        return address != null ? address : IpAddress.parse(peer.address());
    }

    private void warnOfUntrustedProxy(IpAddress peer) {
        if (!warned.get() && IpRange.anyContains(IpRange.PRIVATE, peer) && !warned.getAndSet(true)) {
            LOG.warn(
                    "Forwarded requests arrive from a private address that is not a trusted proxy, so all clients behind"
                            + " it share one limit. If that is your proxy, set rate-limit.trusted-proxies to its address, or to private.");
        }
    }
}
