package dev.ratelimit.spring.web;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.rule.Passage;
import dev.ratelimit.spring.rule.Rule;
import dev.ratelimit.spring.rule.Visit;
import dev.ratelimit.spring.web.address.ClientAddresses;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Presents servlet requests to the rules. */
public final class Visits implements Visit.Source {

    private final ClientAddresses addresses;
    private final int ipv6Prefix;

    public Visits(ClientAddresses addresses, int ipv6Prefix) {
        this.addresses = addresses;
        this.ipv6Prefix = ipv6Prefix;
    }

    @Override
    public @Nullable Visit current() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return null;
        }
        HttpServletResponse response = attributes.getResponse();
        try {
            Object known = attributes.getAttribute(Exchange.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST);
            Exchange exchange = known == null ? Exchange.of(attributes.getRequest()) : (Exchange) known;
            return response == null ? null : of(attributes.getRequest(), response, exchange);
        } catch (IllegalStateException requestIsOver) {
            return null; // a background task was handed the attributes, and has outlived them
        }
    }

    Visit of(HttpServletRequest request, HttpServletResponse response, Exchange exchange) {
        return new ServletVisit(request, response, exchange);
    }

    private final class ServletVisit implements Visit {

        private final HttpServletRequest request;
        private final HttpServletResponse response;
        private final Exchange exchange;
        private @Nullable String client;

        ServletVisit(HttpServletRequest request, HttpServletResponse response, Exchange exchange) {
            this.request = request;
            this.response = response;
            this.exchange = exchange;
        }

        @Override
        public Object request() {
            return request;
        }

        @Override
        public Object response() {
            return response;
        }

        @Override
        public @Nullable String header(String name) {
            return request.getHeader(name);
        }

        @Override
        public @Nullable String param(String name) {
            return request.getParameter(name);
        }

        @Override
        public @Nullable IpAddress address() {
            return addresses.of(request);
        }

        @Override
        public String client() {
            if (client == null) {
                IpAddress address = address();
                client = address == null ? "unknown" : address.client(ipv6Prefix);
            }
            return client;
        }

        @Override
        public @Nullable Principal principal() {
            return request.getUserPrincipal();
        }

        @Override
        public boolean isUserInRole(String role) {
            return request.isUserInRole(role);
        }

        @Override
        public List<Rule> unpaid(List<Rule> rules) {
            return request.getDispatcherType() == DispatcherType.REQUEST
                    ? rules
                    : rules.stream().filter(rule -> !exchange.hasPaid(rule)).toList();
        }

        @Override
        public void record(Passage passage, boolean advertised) {
            if (!passage.allowed()) {
                exchange.refused(passage);
            } else if (advertised) {
                exchange.admitted(passage);
                Headers.describe(exchange.verdicts(), response);
            } else {
                exchange.admittedQuietly(passage);
            }
        }

        @Override
        public boolean settleAtEnd(Passage passage) {
            return exchange.refunds.add(passage);
        }
    }
}
