package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.springframework.http.HttpStatus;

/**
 * Keeps slow uploads that were refused or shed from taking Tomcat's last threads.
 *
 * <p>After a response, Tomcat holds the thread until the rest of the request's body has come. That spares the client a reset, which
 * could hide the response from it. So the connection is closed instead only if threads are short.
 */
final class RefusedUploadValve extends ValveBase {

    RefusedUploadValve() {
        super(true);
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        getNext().invoke(request, response);
        if (isRefusal(response.getStatus()) && threadsAreShort(request) && wouldWaitForBody(request)) {
            request.getCoyoteRequest().action(ActionCode.DISABLE_SWALLOW_INPUT, null);
        }
    }

    private static boolean isRefusal(int status) {
        return status == HttpStatus.TOO_MANY_REQUESTS.value() || status == HttpStatus.SERVICE_UNAVAILABLE.value();
    }

    private static boolean threadsAreShort(Request request) {
        return request.getConnector().getProtocolHandler().getExecutor() instanceof ThreadPoolExecutor pool
                && pool.getSubmittedCount() > pool.getMaximumPoolSize() * 0.8;
    }

    private static boolean wouldWaitForBody(Request request) {
        if (request.isAsync() || !request.getProtocol().startsWith("HTTP/1") || request.isFinished()) {
            return false;
        }
        // This reads what has arrived, without blocking.
        request.getCoyoteRequest().action(ActionCode.AVAILABLE, true);
        long length = request.getContentLengthLong();
        return length < 0 || request.getCoyoteRequest().getAvailable() < length;
    }
}
