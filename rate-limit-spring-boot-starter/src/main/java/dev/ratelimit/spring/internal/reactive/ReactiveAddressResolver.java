package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.http.ClientAddresses;
import dev.ratelimit.spring.internal.http.ProxyChain;
import java.net.SocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;

/** Finds the client's address, in a way that the client cannot forge under any of Boot's forwarded-header settings. */
public final class ReactiveAddressResolver {

    private final ClientAddresses addresses;
    private final boolean forwarding;
    private final List<String> headerNames;

    /** The flag says whether Spring's {@code ForwardedHeaderTransformer} applies forwarded headers. */
    public ReactiveAddressResolver(ClientAddresses addresses, boolean handledBySpring) {
        this.addresses = addresses;
        forwarding = handledBySpring || addresses.settings().handledByServer();
        headerNames = Stream.of(
                        ProxyChain.X_FORWARDED_FOR,
                        ProxyChain.FORWARDED,
                        addresses.settings().clientHeader())
                .filter(Objects::nonNull)
                .toList();
    }

    /** Saves what is needed of a request that has just arrived, since Spring goes on to remove the forwarded headers. */
    Supplier<@Nullable IpAddress> capture(ServerHttpRequest request) {
        Map<String, String> sent = new HashMap<>(0);
        for (String name : headerNames) {
            String value = Headers.joined(request.getHeaders(), name);
            if (value != null) {
                sent.put(name, value);
            }
        }
        SocketAddress remote = request.getRemoteAddress();
        if (sent.isEmpty()) {
            return () -> ConnectionPeer.addressOf(remote);
        }
        IpAddress peer = ConnectionPeer.of(request);
        return () -> resolve(peer, !Objects.equals(peer, ConnectionPeer.addressOf(remote)), sent);
    }

    private @Nullable IpAddress resolve(@Nullable IpAddress peer, boolean replacedByServer, Map<String, String> sent) {
        if (forwarding || replacedByServer || !addresses.settings().trusted().isEmpty()) {
            return addresses.behindProxies(
                    peer, null, forwarding || replacedByServer, name -> sent.getOrDefault(name, ""));
        }
        if (peer != null && sent.containsKey(addresses.usualHeader())) {
            addresses.warnOfUntrustedProxy(peer);
        }
        return peer;
    }
}
