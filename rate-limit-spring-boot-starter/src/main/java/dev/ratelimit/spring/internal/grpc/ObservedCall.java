package dev.ratelimit.spring.internal.grpc;

import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;

/**
 * Adds the rate limit headers to a call, and tells its request how it ended. It is outside all other interceptors, so it sees the
 * status that an exception handler has chosen.
 */
final class ObservedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {

    private final GrpcRequest request;
    private final GrpcResponses responses;
    private boolean headersSent;

    ObservedCall(ServerCall<Q, A> call, GrpcRequest request, GrpcResponses responses) {
        super(call);
        this.request = request;
        this.responses = responses;
    }

    Listener<Q> start(Metadata metadata, ServerCallHandler<Q, A> next) {
        request.endWithServletRequest();
        Listener<Q> listener;
        try {
            listener = Contexts.interceptCall(
                    Context.current().withValue(GrpcRequest.CURRENT, request), this, metadata, next);
        } catch (Throwable thrown) {
            end(Status.fromThrowable(thrown));
            throw thrown;
        }
        return new SimpleForwardingServerCallListener<>(listener) {
            @Override
            public void onCancel() {
                request.completion.disconnected();
                end(Status.CANCELLED);
                super.onCancel();
            }

            /** If the call has not ended yet, gRPC has closed it for an exception that nothing handled. */
            @Override
            public void onComplete() {
                end(Status.UNKNOWN);
                super.onComplete();
            }
        };
    }

    @Override
    public void sendHeaders(Metadata headers) {
        headersSent = true;
        request.decisions.servedInPart();
        request.completion.places().finish();
        responses.describe(request.decisions, headers);
        super.sendHeaders(headers);
    }

    /** The call ends before its client hears of that, so the client's next call finds the slot free. */
    @Override
    public void close(Status status, Metadata trailers) {
        end(status);
        if (!headersSent && request.needsHeaders() && GrpcResponses.isRefusal(trailers)) {
            sendHeaders(new Metadata());
        }
        Metadata sent = trailers;
        if (!headersSent && !request.decisions.isRefused()) {
            sent = new Metadata(); // the application may use its own for many calls
            sent.merge(trailers);
            responses.describe(request.decisions, sent);
        }
        super.close(status, sent);
    }

    private void end(Status status) {
        if (isCancelled()) {
            request.completion.disconnected();
        }
        if (status.getCause() != null) {
            request.completion.failed(status.getCause());
        }
        request.end(GrpcResponses.httpStatusOf(status));
    }
}
