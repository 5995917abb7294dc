package dev.ratelimit.spring.internal.tool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Secured;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.server.McpSyncServer;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.ai.mcp.McpToolUtils;
import org.springframework.ai.mcp.annotation.McpTool;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.ai.tool.function.FunctionToolCallback;
import org.springframework.ai.tool.method.MethodToolCallbackProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.core.context.SecurityContextHolder;
import reactor.core.publisher.Mono;

/** Spring AI's MCP servers, called by the SDK's client. */
class McpServerTest {

    private static final String WAIT_A_MINUTE = "Error: Rate limit exceeded. Try again in 60 seconds.";

    private static final String POLICIES = """
            rate-limit.plan: "principal?.claims?.get('plan')"
            rate-limit.exempt: "header('X-Caller') == 'staff'"
            rate-limit.policies:
              each:   { tools: "search, later", key: "(principal?.subject ?: ip) + tool", limit: 1, period: 1m, plans.pro.limit: 2 }
              failed: { tools: broken, limit: 1, period: 1m, refund-when: "status >= 500" }
              slots:  { tools: slow, algorithm: concurrency, limit: 1 }
              paced:  { tools: paced, limit: 1, period: 50ms, max-wait: 50ms }
              huge:   { tools: "*", when: "tool == 'huge'", cost: 9, limit: 1, period: 1m }
            """;

    static class Reports {

        @McpTool
        @RateLimited(limit = 1, period = "1m")
        String report() {
            return "Report";
        }
    }

    static class ReactiveReports {

        @McpTool
        @RateLimited(limit = 1, period = "1m")
        Mono<String> report() {
            return Mono.just("Report").delayElement(Duration.ofMillis(1));
        }
    }

    @EnableAsync
    static class Mail {

        @Async
        @RateLimited(limit = 1, period = "1m", key = "client")
        CompletableFuture<String> sendLater() {
            return CompletableFuture.completedFuture("Queued");
        }

        @RateLimited(limit = 9, period = "1m", key = "client")
        CompletableFuture<String> relay() {
            return CompletableFuture.failedFuture(new RateLimiterUnavailableException());
        }

        @RateLimited(limit = 1, period = "1m", key = "client")
        String send() {
            return "Sent";
        }
    }

    static class Gate {
        final Semaphore entered = new Semaphore(0);
        final Semaphore mayLeave = new Semaphore(0);
    }

    static class Tools {
        private final Mail mail;
        private final Gate gate;

        Tools(Mail mail, Gate gate) {
            this.mail = mail;
            this.gate = gate;
        }

        @Tool
        public String search() {
            return "Found";
        }

        @Tool
        @RateLimited(limit = 1, period = "1m")
        public String export() {
            return "Exported";
        }

        @Tool
        public String mail() {
            return mail.send();
        }

        @Tool
        public String queue() {
            return mail.sendLater().join();
        }

        @Tool
        public String relay() {
            return mail.relay().join();
        }

        @Tool
        public String polite() {
            try {
                return mail.send();
            } catch (RateLimitExceededException e) {
                throw new IllegalStateException("Ask me tomorrow", e);
            }
        }

        @Tool
        public String broken() {
            throw new IllegalStateException("Broken");
        }

        @Tool
        public String slow() {
            gate.entered.release();
            gate.mayLeave.acquireUninterruptibly();
            return "Slow";
        }

        @Tool
        public String paced() {
            var authentication = SecurityContextHolder.getContext().getAuthentication();
            return authentication == null ? "Paced" : authentication.getName();
        }

        @Tool
        @RateLimited(limit = 9, period = "1m")
        public String stranded() {
            throw new RateLimiterUnavailableException();
        }

        @Tool
        public String huge() {
            return "Huge";
        }
    }

    static class Callbacks {

        @Bean
        ToolCallbackProvider callbacks(Tools tools) {
            return MethodToolCallbackProvider.builder().toolObjects(tools).build();
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Contract {
        private final String server;
        private final String protocol;
        private final String type;
        private final Map<String, McpSyncClient> clients = new ConcurrentHashMap<>();
        App app;

        Contract(String server, String protocol, String type) {
            this.server = server;
            this.protocol = protocol;
            this.type = type;
        }

        @BeforeAll
        void start() {
            Class<?> reports = type.equals("sync") ? Reports.class : ReactiveReports.class;
            List<Class<?>> beans = new ArrayList<>(
                    List.of(Secured.class, reports, Mail.class, Gate.class, Tools.class, Callbacks.class));
            if (server.equals("netty")) {
                beans.add(WebFluxTransport.class);
            }
            app = App.with(beans.toArray(Class<?>[]::new))
                    .server(server)
                    .secured()
                    .springAi(server.equals("netty") ? "mcp.server.common" : "mcp.server")
                    .yaml(POLICIES)
                    .properties(
                            "spring.ai.mcp.server.protocol=" + protocol,
                            "spring.ai.mcp.server.type=" + type,
                            "spring.ai.mcp.server.streamable-http.mcp-endpoint=/public/mcp",
                            "spring.ai.mcp.server.sse-endpoint=/public/sse",
                            "spring.ai.mcp.server.sse-message-endpoint=/public/message")
                    .start();
        }

        @BeforeEach
        void reset() {
            app.limiters().resetAll();
        }

        @AfterAll
        void stop() {
            clients.values().forEach(McpSyncClient::close);
            app.close();
        }

        /** A user is written with a plan, as in "ann.free". Any other caller is anonymous. */
        String call(String caller, String tool) {
            CallToolResult result = clients.computeIfAbsent(caller, this::connect)
                    .callTool(CallToolRequest.builder(tool).arguments(Map.of()).build());
            String text = ((TextContent) result.content().get(0)).text().replace("\"", "");
            return Boolean.TRUE.equals(result.isError()) ? "Error: " + text : text;
        }

        List<String> calls(int times, String caller, String tool) {
            return Stream.generate(() -> call(caller, tool)).limit(times).toList();
        }

        @SuppressWarnings("deprecation") // servers still offer SSE
        private McpSyncClient connect(String caller) {
            HttpRequest.Builder request = caller.contains(".")
                    ? HttpRequest.newBuilder().header("Authorization", "Bearer " + caller + ".acme")
                    : HttpRequest.newBuilder().header("X-Caller", caller);
            String url = "http://127.0.0.1:" + app.port();
            McpClientTransport transport = protocol.equals("sse")
                    ? HttpClientSseClientTransport.builder(url)
                            .sseEndpoint("/public/sse")
                            .requestBuilder(request)
                            .build()
                    : HttpClientStreamableHttpTransport.builder(url)
                            .endpoint("/public/mcp")
                            .requestBuilder(request)
                            .build();
            McpSyncClient client = McpClient.sync(transport).build();
            client.initialize();
            return client;
        }

        @ParameterizedTest
        @CsvSource({"search, Found", "report, Report", "export, Exported", "mail, Sent", "queue, Queued"})
        void eachCallerHasALimitAndLearnsHowLongToWait(String tool, String answer) {
            for (String caller : List.of("ann.free", "bob.free", "anonymous")) {
                assertThat(calls(2, caller, tool)).as(caller).containsExactly(answer, WAIT_A_MINUTE);
            }
            assertThat(calls(3, "staff", tool)).containsOnly(answer);
            app.time().advance(Duration.ofMinutes(1));
            assertThat(call("ann.free", tool)).isEqualTo(answer);
        }

        @Test
        void aPlanGivesItsLimit() {
            assertThat(calls(3, "cy.pro", "search"))
                    .containsExactly("Found", "Found", "Error: Rate limit exceeded. Try again in 30 seconds.");
        }

        @Test
        void aToolKeepsItsOwnAnswerToARefusal() {
            assertThat(calls(2, "ann.free", "polite")).containsExactly("Sent", "Error: Ask me tomorrow");
        }

        @Test
        void anErrorResultHasTheStatus500() {
            assertThat(calls(2, "ann.free", "broken")).containsOnly("Error: Broken");
        }

        @ParameterizedTest
        @CsvSource({"stranded", "relay"})
        void aStoreThatCannotDecideGivesATimeToWait(String tool) {
            assertThat(call("ann.free", tool))
                    .isEqualTo("Error: This tool is unavailable just now. Try again in 5 seconds.");
        }

        @Test
        void aCostThatCanNeverFitHasNoTimeToWait() {
            assertThat(call("ann.free", "huge"))
                    .startsWith("Error: The cost of this request can never fit")
                    .endsWith("Waiting will not help.");
        }

        @Test
        void aCallHoldsItsSlotUntilItsResult() {
            Gate gate = app.bean(Gate.class);
            CompletableFuture<String> first = CompletableFuture.supplyAsync(() -> call("ann.free", "slow"));
            await().until(gate.entered::tryAcquire);
            try {
                assertThat(call("ann.pro", "slow"))
                        .startsWith("Error: Too many requests are running at once. Try again in");
            } finally {
                gate.mayLeave.release(2);
            }
            assertThat(first.join()).isEqualTo("Slow");
            assertThat(call("ann.free", "slow")).isEqualTo("Slow");
            gate.entered.drainPermits();
        }

        @Test
        void aCallThatHasWaitedRunsWhereItWouldHaveRun() {
            // Only these servers run a tool on the request's thread here.
            String answer = !protocol.equals("stateless") && type.equals("sync") ? "ann" : "Paced";
            assertThat(calls(3, "ann.free", "paced"))
                    .containsExactly(answer, answer, "Error: Rate limit exceeded. Try again in 1 second.");
        }
    }

    @Nested
    class StatefulAndSynchronous extends Contract {

        StatefulAndSynchronous() {
            super("tomcat", "streamable", "sync");
        }

        @Test
        void aToolThatIsAddedLaterIsLimitedToo() {
            app.bean(McpSyncServer.class)
                    .addTool(McpToolUtils.toSyncToolSpecification(
                            FunctionToolCallback.builder("later", () -> "Later").build()));
            assertThat(call("ann.free", "search")).isEqualTo("Found");
            assertThat(calls(2, "ann.free", "later")).containsExactly("Later", WAIT_A_MINUTE);
        }
    }

    @Nested
    class SynchronousOnWebFlux extends Contract {

        SynchronousOnWebFlux() {
            super("netty", "stateless", "sync");
        }

        @Test
        void aToolThatRunsOnAfterADisconnectKeepsItsSlot() throws IOException {
            Gate gate = app.bean(Gate.class);
            String body =
                    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"slow\",\"arguments\":{}}}";
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.port())) {
                socket.getOutputStream()
                        .write(("POST /public/mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + body.length()
                                        + "\r\n\r\n" + body)
                                .getBytes(StandardCharsets.UTF_8));
                await().until(gate.entered::tryAcquire);
            }
            try {
                await().during(Duration.ofMillis(300)).until(() -> freeSlots() == 0);
            } finally {
                gate.mayLeave.release();
            }
            await().until(() -> freeSlots() == 1);
        }

        private long freeSlots() {
            return app.limiter("slots").peek("ip:127.0.0.1").remaining();
        }
    }

    @Nested
    class StatelessAndAsynchronous extends Contract {

        StatelessAndAsynchronous() {
            super("tomcat", "stateless", "async");
        }
    }

    @Nested
    @Tag("full")
    class StatefulAndAsynchronous extends Contract {

        StatefulAndAsynchronous() {
            super("tomcat", "streamable", "async");
        }
    }

    @Nested
    @Tag("full")
    class StatelessAndSynchronous extends Contract {

        StatelessAndSynchronous() {
            super("tomcat", "stateless", "sync");
        }
    }

    @Nested
    @Tag("full")
    class ServerSentEvents extends Contract {

        ServerSentEvents() {
            super("tomcat", "sse", "sync");
        }
    }

    @Nested
    @Tag("full")
    class AsynchronousOnWebFlux extends Contract {

        AsynchronousOnWebFlux() {
            super("netty", "stateless", "async");
        }
    }
}
