package dev.ratelimit.spring.internal.address;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.core.internal.support.IpRange;
import dev.ratelimit.spring.internal.support.Lists;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Finds the client behind the proxies that the application trusts, and says how its address is counted. */
public final class ClientAddresses {

    private static final Log LOG = LogFactory.getLog(ClientAddresses.class);

    private final ProxySettings settings;
    private final int ipv6Prefix;
    private final ProxyChain proxies;
    private final List<String> forwardedHeaders;
    private final AtomicBoolean warned = new AtomicBoolean();

    public ClientAddresses(ProxySettings settings, int ipv6Prefix) {
        this.settings = settings;
        this.ipv6Prefix = ipv6Prefix;
        forwardedHeaders = Stream.of(
                        ProxyChain.X_FORWARDED_FOR, ProxyChain.FORWARDED, "X-Real-IP", settings.clientHeader())
                .filter(Objects::nonNull)
                .toList();
        proxies = new ProxyChain(settings.trusted().isEmpty() ? IpRange.PRIVATE : settings.trusted());
    }

    public ProxySettings settings() {
        return settings;
    }

    /** Null unless it is the address of an internet socket. */
    public static @Nullable IpAddress of(@Nullable Object socket) {
        if (!(socket instanceof InetSocketAddress internet)) {
            return null;
        }
        return internet.isUnresolved()
                ? IpAddress.parse(internet.getHostString())
                : IpAddress.of(internet.getAddress());
    }

    public String counted(@Nullable IpAddress address) {
        return address == null ? "unknown" : address.client(ipv6Prefix);
    }

    /**
     * The client behind a peer if any setting says that there are proxies, and otherwise the peer.
     *
     * @param headersAreApplied whether the application is known to apply forwarded headers, whatever the settings say
     */
    public @Nullable IpAddress clientOf(
            @Nullable IpAddress peer, boolean headersAreApplied, UnaryOperator<String> headers) {
        boolean forwarding = headersAreApplied || settings.handledByServer();
        if (forwarding || !settings.trusted().isEmpty()) {
            return behindProxies(peer, null, forwarding, headers);
        }
        if (peer != null && !headers.apply(usualHeader()).isEmpty()) {
            warnOfUntrustedProxy(peer);
        }
        return peer;
    }

    /**
     * Reads the forwarded header from the right.
     *
     * @param serversHeader the header that the server is set to read instead of the standard ones, if any
     * @param readsBoth whether the application believes both standard headers, unless Boot is set to one
     * @param headers gives all values of a header, joined by commas, as the peer sent them
     */
    public @Nullable IpAddress behindProxies(
            @Nullable IpAddress peer,
            @Nullable String serversHeader,
            boolean readsBoth,
            UnaryOperator<String> headers) {
        String header = settings.clientHeader() != null
                ? settings.clientHeader()
                : serversHeader != null ? serversHeader : settings.bootHeader();
        if (header == null && readsBoth) {
            return proxies.clientInEither(
                    peer, headers.apply(ProxyChain.X_FORWARDED_FOR), headers.apply(ProxyChain.FORWARDED));
        }
        header = requireNonNullElse(header, ProxyChain.X_FORWARDED_FOR);
        return proxies.client(peer, header, headers.apply(header));
    }

    /** The headers that a proxy may have written about its client. */
    public List<String> forwardedHeaders() {
        return forwardedHeaders;
    }

    /**
     * Whether the address that was found has itself forwarded the request: either it is the peer although there is a
     * forwarded header, or such a header has an entry in front of it. The parameters are those of {@link #behindProxies}.
     */
    public boolean isProxy(
            @Nullable IpAddress found,
            @Nullable IpAddress peer,
            @Nullable String serversHeader,
            UnaryOperator<String> headers) {
        Predicate<String> showsProxy = name -> {
            String value = headers.apply(name);
            return !value.isEmpty() && (Objects.equals(found, peer) || ProxyChain.namesAsProxy(name, value, found));
        };
        return Lists.any(forwardedHeaders, showsProxy) || (serversHeader != null && showsProxy.test(serversHeader));
    }

    /** The header that shows that a request has come through a proxy. */
    public String usualHeader() {
        return requireNonNullElse(settings.bootHeader(), ProxyChain.X_FORWARDED_FOR);
    }

    /** To be called for a forwarded request whose header is not believed. */
    public void warnOfUntrustedProxy(IpAddress peer) {
        if (!warned.get() && IpRange.anyContains(IpRange.PRIVATE, peer) && !warned.getAndSet(true)) {
            LOG.warn(
                    "Forwarded requests arrive from a private address that is not a trusted proxy, so all clients behind"
                            + " it share one limit. If that is your proxy, set rate-limit.trusted-proxies to its address, or to private.");
        }
    }
}
