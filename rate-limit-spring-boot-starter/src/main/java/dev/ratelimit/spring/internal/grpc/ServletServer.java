package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import dev.ratelimit.spring.internal.response.Refusal;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** What is particular to gRPC in a servlet container. */
final class ServletServer {

    private static final Pattern CONTENT_TYPE = Pattern.compile("(?i)application/grpc([+;].*)?");

    private ServletServer() {}

    /**
     * Hands each call the caller of its HTTP request. gRPC itself reports the request's remote host, which a client can forge under
     * some of Boot's forwarded-header settings. Only a tracer is made on the request's own thread.
     */
    static ServerStreamTracer.Factory tracers(RequestView.Source requests) {
        return new ServerStreamTracer.Factory() {
            @Override
            public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                RequestView view = requests.current();
                GrpcRequest.Servlet servlet =
                        view instanceof HttpRequestView http && view.request() instanceof ServletRequest request
                                ? new GrpcRequest.Servlet(
                                        view.snapshot(),
                                        needsHeaders(request),
                                        http.state().completion().places(),
                                        endOf(request))
                                : null;
                return new ServerStreamTracer() {
                    @Override
                    public Context filterContext(Context context) {
                        return context.withValue(GrpcRequest.SERVLET, servlet);
                    }
                };
            }
        };
    }

    /** gRPC misses the end of a request that fails just as it starts, and then never tells the call's listener. */
    private static CompletableFuture<Void> endOf(ServletRequest request) {
        CompletableFuture<Void> end = new CompletableFuture<>();
        request.getAsyncContext().addListener(new AsyncListener() {
            @Override
            public void onComplete(AsyncEvent event) {
                end.complete(null);
            }

            @Override
            public void onError(AsyncEvent event) {
                end.complete(null);
            }

            @Override
            public void onTimeout(AsyncEvent event) {}

            @Override
            public void onStartAsync(AsyncEvent event) {}
        });
        return end;
    }

    /** Answers a gRPC request that a filter has refused. */
    static boolean answer(HttpServletRequest request, HttpServletResponse response, Refusal refusal) {
        if (!request.getProtocol().startsWith("HTTP/2")
                || !CONTENT_TYPE
                        .matcher(requireNonNullElse(request.getContentType(), ""))
                        .matches()) {
            return false;
        }
        response.setStatus(HttpServletResponse.SC_OK);
        response.setContentType("application/grpc");
        Map<String, String> trailers = GrpcResponses.trailersOf(refusal);
        if (needsHeaders(request)) {
            response.setTrailerFields(() -> trailers);
        } else {
            trailers.forEach(response::setHeader);
        }
        return true;
    }

    /** Tomcat follows a response of trailers alone with an empty frame, for which clients report INTERNAL instead of its status. */
    private static boolean needsHeaders(ServletRequest request) {
        return request.getServletContext().getClass().getName().startsWith("org.apache.catalina.");
    }
}
