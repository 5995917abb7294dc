package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.SpringComparison.grow;
import static dev.ratelimit.benchmarks.SpringContenders.NONE;

import dev.ratelimit.spring.RateLimited;
import java.io.IOException;
import java.net.URI;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.http.HttpStatus;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.http.client.MockClientHttpRequest;
import org.springframework.mock.http.client.MockClientHttpResponse;
import org.springframework.web.client.RestClient;

/** What a limit adds to a message and to an outbound call, on the local store, and without a broker or a network. */
final class CallComparison {

    private static final int KEYS = 10_000;
    private static final int HOSTS = 5;
    private static final int HEADERS = 15;

    private CallComparison() {}

    static void listener() throws IOException {
        grow("Message listener, %,d keys", KEYS, (name, keys) -> Load.inProcess(listener(name, keys), keys));
    }

    static void outbound() throws IOException {
        grow(
                "Outbound call, %d hosts with a policy each",
                HOSTS, (name, hosts) -> Load.inProcess(client(name, hosts, HEADERS), 1));
        grow(
                "Outbound call, %d headers in the response",
                HEADERS, (name, headers) -> Load.inProcess(client(name, HOSTS, headers), 1));
    }

    private static Contender listener(String name, int keys) {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.register(Listener.class);
        SpringContenders.start(context, 0, 0, keys);
        boolean limited = !name.equals(NONE);
        Listener listener = limited ? context.getBean(Listener.class) : new Listener();
        return new Contender(
                key -> key.equals(listener.receive(key)), SpringContenders.expecting(limited ? keys : 0, context));
    }

    static class Listener {

        @JmsListener(destination = "orders")
        @RateLimited(limitString = "${limit}", period = "365d", key = "#message")
        public String receive(String message) {
            return message;
        }
    }

    /** Each response reports a count that is far from used up, as most APIs' do. */
    private static Contender client(String name, int hosts, int headers) {
        MockClientHttpResponse response = new MockClientHttpResponse(new byte[0], HttpStatus.OK);
        response.getHeaders().add("X-RateLimit-Remaining", "4999");
        response.getHeaders().add("X-RateLimit-Reset", "3600");
        for (int i = 2; i < headers; i++) {
            response.getHeaders().add("X-Other-Header-" + i, "value");
        }
        boolean limited = !name.equals(NONE);
        MockEnvironment environment = new MockEnvironment();
        for (int i = 0; limited && i < hosts; i++) {
            environment
                    .withProperty("rate-limit.policies.p" + i + ".hosts", "api" + i + ".example.com")
                    .withProperty("rate-limit.policies.p" + i + ".limit", Integer.toString(Contender.AMPLE))
                    .withProperty("rate-limit.policies.p" + i + ".period", "365d");
        }
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.getEnvironment().merge(environment);
        context.registerBean(
                RestClient.Builder.class,
                () -> RestClient.builder().requestFactory((uri, method) -> {
                    MockClientHttpRequest request = new MockClientHttpRequest(method, uri);
                    request.setResponse(response);
                    return request;
                }));
        SpringContenders.start(context, 0, 0, 1);
        RestClient client = context.getBean(RestClient.Builder.class).build();
        URI uri = URI.create("https://api0.example.com/v1/orders/17");
        return new Contender(
                key -> client.get().uri(uri).exchange((sent, answer) -> answer.getStatusCode()) == HttpStatus.OK,
                SpringContenders.expecting(limited ? 1 : 0, context));
    }
}
