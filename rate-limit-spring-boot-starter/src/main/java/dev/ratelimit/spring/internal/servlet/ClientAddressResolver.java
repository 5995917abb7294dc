package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import dev.ratelimit.spring.internal.http.ProxyChain;
import dev.ratelimit.spring.internal.http.ProxySettings;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.web.filter.ForwardedHeaderFilter;

/** Finds the client's address, in a way that the client cannot forge under any of Boot's forwarded-header settings. */
public final class ClientAddressResolver {

    private static final Log LOG = LogFactory.getLog(ClientAddressResolver.class);

    /** The only sign that Spring's filter has run is this private wrapper. If Spring renames it, the start fails. */
    private static final Class<?> FORWARDED_HEADER_WRAPPER = ClassUtils.resolveClassName(
            ForwardedHeaderFilter.class.getName() + "$ForwardedHeaderExtractingRequest",
            ForwardedHeaderFilter.class.getClassLoader());

    private final ProxySettings settings;
    private final ProxyChain proxies;
    private final AtomicBoolean warned = new AtomicBoolean();

    public ClientAddressResolver(ProxySettings settings) {
        this.settings = settings;
        proxies = new ProxyChain(settings.trusted().isEmpty() ? IpRange.PRIVATE : settings.trusted());
    }

    @Nullable
    IpAddress resolve(HttpServletRequest request) {
        boolean springFilterRan = false;
        HttpServletRequest raw = request;
        while (raw instanceof ServletRequestWrapper wrapper) {
            springFilterRan |= FORWARDED_HEADER_WRAPPER.isInstance(wrapper);
            raw = (HttpServletRequest) wrapper.getRequest();
        }
        OriginalPeer peer = OriginalPeer.of(raw, settings.handledByServer());
        if (settings.trusted().isEmpty() && !springFilterRan && !peer.forgeable()) {
            return remoteAddress(request, raw, peer);
        }
        IpAddress address = IpAddress.parse(peer.address());
        String header = chosenHeader(peer);
        boolean readsBothHeaders = springFilterRan || (peer.forgeable() && !OriginalPeer.isUndertow(raw));
        if (header == null && readsBothHeaders) {
            return proxies.clientInEither(
                    address,
                    TomcatSnapshot.originalHeader(raw, ProxyChain.X_FORWARDED_FOR),
                    TomcatSnapshot.originalHeader(raw, ProxyChain.FORWARDED));
        }
        header = requireNonNullElse(header, ProxyChain.X_FORWARDED_FOR);
        return proxies.client(address, header, TomcatSnapshot.originalHeader(raw, header));
    }

    private @Nullable String chosenHeader(OriginalPeer peer) {
        if (settings.clientHeader() != null) {
            return settings.clientHeader();
        }
        return peer.header() != null ? peer.header() : settings.bootHeader();
    }

    /** The servlet's own answer, which is the peer, or the client that Tomcat found by reading from the right. */
    private @Nullable IpAddress remoteAddress(HttpServletRequest request, HttpServletRequest raw, OriginalPeer peer) {
        String remote = requireNonNullElse(request.getRemoteAddr(), "");
        IpAddress address = IpAddress.parse(remote);
        if (address != null
                && raw.getHeader(requireNonNullElse(settings.bootHeader(), ProxyChain.X_FORWARDED_FOR)) != null
                && remote.equals(peer.address())
                && TomcatSnapshot.find(raw) == null) {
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
