package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.SpringContenders.NONE;
import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpStatelessServerHandler;
import io.modelcontextprotocol.server.McpStatelessSyncServer;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpStatelessServerTransport;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;
import reactor.core.publisher.Mono;

/** What a policy adds to a call to an MCP tool that does nothing, within one process and on the local store. */
final class ToolComparison {
    private static final int CLIENTS = 10_000;

    private ToolComparison() {}

    static void run() throws IOException {
        SpringComparison.grow(
                "MCP tool call, %,d clients",
                CLIENTS, (name, keys) -> Load.inProcess(contender(!name.equals(NONE), keys), keys));
    }

    private static Contender contender(boolean limited, int keys) {
        MockServletContext servletContext = new MockServletContext();
        AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
        context.setServletContext(servletContext);
        if (limited) {
            context.getEnvironment()
                    .merge(new MockEnvironment()
                            .withProperty("rate-limit.policies.tools.tools", "*")
                            .withProperty("rate-limit.policies.tools.limit", "" + Contender.limitFor(keys))
                            .withProperty("rate-limit.policies.tools.period", "365d"));
        }
        context.register(Transport.class, RateLimitAutoConfiguration.class);
        context.refresh();
        McpStatelessServerHandler server = requireNonNull(context.getBean(Transport.class).handler);
        McpSchema.JSONRPCRequest call =
                new McpSchema.JSONRPCRequest("2.0", "tools/call", 1, Map.of("name", "echo", "arguments", Map.of()));
        return new Contender(
                key -> {
                    MockHttpServletRequest request = new MockHttpServletRequest(servletContext, "POST", "/mcp");
                    request.setRemoteAddr(Contender.address(key));
                    RequestContextHolder.setRequestAttributes(
                            new ServletRequestAttributes(request, new MockHttpServletResponse()));
                    McpSchema.JSONRPCResponse response =
                            requireNonNull(server.handleRequest(McpTransportContext.EMPTY, call)
                                    .block());
                    return response.result() instanceof CallToolResult result && !result.isError();
                },
                SpringContenders.expecting(limited ? keys : 0, context));
    }

    static final class Transport implements McpStatelessServerTransport {
        private @Nullable McpStatelessServerHandler handler;

        @Bean
        McpStatelessSyncServer server() {
            return McpServer.sync(this)
                    .immediateExecution(true)
                    .toolCall(
                            McpSchema.Tool.builder("echo", Map.of("type", "object"))
                                    .build(),
                            (context, request) -> CallToolResult.builder()
                                    .addTextContent("Done")
                                    .build())
                    .build();
        }

        @Override
        public void setMcpHandler(McpStatelessServerHandler handler) {
            this.handler = handler;
        }

        @Override
        public Mono<Void> closeGracefully() {
            return Mono.empty();
        }
    }
}
