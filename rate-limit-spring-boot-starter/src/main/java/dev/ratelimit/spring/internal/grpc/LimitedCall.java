package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.admission.RuleClaims;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import io.grpc.Context;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import io.grpc.StatusException;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;
import org.springframework.util.ClassUtils;

/** Admits a call and its messages, and answers their refusals. It is inside the other interceptors, so it knows the user. */
final class LimitedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {

    private static final boolean HAS_SECURITY =
            ClassUtils.isPresent("org.springframework.security.concurrent.DelegatingSecurityContextRunnable", null);

    private final GrpcRequest request = requireNonNull(GrpcRequest.CURRENT.get());
    private final Admissions admissions;
    private final Refreshable<GrpcRoutes> routes;
    private final GrpcResponses responses;
    private final GrpcRoutes.Selection rules;
    private final CallGate gate;

    private Listener<Q> service = new Listener<>() {};

    /** What is left of {@code max-wait} for messages that have been delayed one after the other. */
    private @Nullable Duration patience;

    private boolean closed;
    private volatile boolean stopped;

    LimitedCall(ServerCall<Q, A> call, Admissions admissions, Refreshable<GrpcRoutes> routes, GrpcResponses responses) {
        super(call);
        this.admissions = admissions;
        this.routes = routes;
        this.responses = responses;
        rules = routes.current().of(call.getMethodDescriptor());
        gate = new CallGate(call::request, !rules.ofMessages().isEmpty());
    }

    Listener<Q> start(List<SheddingEntry> shedders, Metadata metadata, ServerCallHandler<Q, A> next) {
        run(() -> takePlaces(
                shedders.iterator(),
                () -> admit(admissions.evaluate(rules.ofCall(), request, Variables.NONE), admission -> {
                    request.accept(admission);
                    service = next.startCall(this, metadata);
                    if (!getMethodDescriptor().getType().clientSendsOneMessage()) {
                        request.completion.places().finish();
                    }
                })));
        return new Events();
    }

    /** On the servlet server, the call's request may have been admitted for its path already. */
    private void takePlaces(Iterator<SheddingEntry> shedders, Runnable next) {
        while (shedders.hasNext()) {
            SheddingEntry entry = shedders.next();
            if (!request.completion.places().admittedBy(entry.settings().name())) {
                CompletableFuture<Boolean> admitted =
                        entry.enter(admissions.rootOf(request, Variables.NONE), request.completion);
                after(
                        admitted.isDone()
                                ? admitted
                                : admitted.thenApplyAsync(runs -> runs, ContinuationExecutor.INSTANCE),
                        runs -> {
                            SheddingEntry.requireAdmitted(runs);
                            request.completion.places().detach();
                            takePlaces(shedders, next);
                        });
                return;
            }
        }
        next.run();
    }

    /** A stream may last long, so each message uses the configuration of its moment. */
    private void admitMessage(Q message) {
        request.endMessage();
        RuleClaims claims =
                admissions.evaluate(routes.current().of(getMethodDescriptor()).ofMessages(), request, Variables.NONE);
        // The servlet server has no flow control, so a client's messages would pile up for as long as they are delayed.
        boolean mayWait = !request.isOnServlet() || patience == null || !patience.isNegative();
        admit(mayWait ? claims : claims.withoutWaiting(), admission -> {
            request.acceptMessage(admission);
            Decision slowest = admission.isEmpty() ? null : admission.slowest();
            patience = slowest == null || slowest.delay().isZero()
                    ? null
                    : requireNonNullElse(patience, slowest.policy().maxWait()).minus(slowest.delay());
            service.onMessage(message);
            gate.messageAdmitted();
        });
    }

    /**
     * No thread waits out a delay. The service's code for a client's stream runs right after the decision, so there the thread
     * does wait for the store, and the service keeps the thread-locals of other interceptors.
     */
    private void admit(RuleClaims claims, Consumer<Admission> decided) {
        if (claims.isEmpty()) {
            decided.accept(Admission.NONE);
            return;
        }
        boolean isStream = !getMethodDescriptor().getType().clientSendsOneMessage();
        after(admissions.admitAsync(claims, ContinuationExecutor.INSTANCE, isStream), decided);
    }

    /** Holds the call's events until the future is done, and then goes on with its value. */
    @SuppressWarnings("FutureReturnValueIgnored") // a failure closes the call
    private <T> void after(CompletableFuture<T> awaited, Consumer<T> next) {
        if (awaited.isDone()) {
            next.accept(Futures.await(awaited));
            return;
        }
        gate.closeFor(awaited);
        Runnable resume = withCaller(() -> {
            if (awaited.isCancelled()) {
                stopped = true;
            } else {
                runDetached(() -> next.accept(Futures.await(awaited)));
            }
            gate.openAfter(awaited, this::runDetached);
        });
        awaited.whenComplete((value, failure) -> resume.run());
    }

    private static Runnable withCaller(Runnable task) {
        return Context.current().wrap(HAS_SECURITY ? DelegatingSecurityContextRunnable.create(task, null) : task);
    }

    private void run(Runnable event) {
        try {
            request.runService(event);
        } catch (Throwable thrown) {
            request.completion.failed(thrown);
            StatusException refusal = refusalIn(thrown);
            if (refusal == null) {
                throw thrown;
            }
            stop(refusal);
        }
    }

    /** After a wait, no interceptor is there to catch a failure. Spring's exception handlers still see it as the status's cause. */
    private void runDetached(Runnable event) {
        try {
            run(event);
        } catch (Throwable thrown) {
            stop(thrown);
        }
    }

    private @Nullable StatusException refusalIn(@Nullable Throwable thrown) {
        RuntimeException refusal = WrappedRefusals.find(thrown);
        if (refusal == null) {
            return null;
        }
        request.leavePlaces();
        return responses.refusal(refusal, request.decisions);
    }

    /** Closes the call behind the service's back. To the service, which may be sending on another thread, it is then cancelled. */
    private synchronized void stop(Throwable reason) {
        if (!closed) {
            closeWith(reason);
        }
        stopped = true;
    }

    private void closeWith(Throwable reason) {
        closed = true;
        super.close(
                Status.fromThrowable(reason),
                requireNonNullElseGet(Status.trailersFromThrowable(reason), Metadata::new));
    }

    @Override
    public synchronized void close(Status status, Metadata trailers) {
        if (stopped) {
            return;
        }
        StatusException refusal = status.getCode() == Status.Code.UNKNOWN ? refusalIn(status.getCause()) : null;
        if (refusal != null) {
            closeWith(refusal);
        } else {
            closed = true;
            super.close(status, trailers);
        }
    }

    @Override
    public synchronized void sendHeaders(Metadata headers) {
        if (!stopped) {
            super.sendHeaders(headers);
        }
    }

    @Override
    public synchronized void sendMessage(A message) {
        if (!stopped) {
            super.sendMessage(message);
        }
    }

    @Override
    public boolean isCancelled() {
        return stopped || super.isCancelled();
    }

    @Override
    public void request(int messages) {
        gate.request(messages);
    }

    private final class Events extends Listener<Q> {

        /** One instance, so that the gate holds it only once. */
        private final Runnable ready = whileOpen(() -> service.onReady());

        @Override
        public void onMessage(Q message) {
            deliver(whileOpen(
                    rules.ofMessages().isEmpty() ? () -> service.onMessage(message) : () -> admitMessage(message)));
        }

        @Override
        public void onHalfClose() {
            deliver(whileOpen(() -> {
                service.onHalfClose();
                if (!getMethodDescriptor().getType().serverSendsOneMessage()) {
                    request.completion.places().finish(); // the stream has started, though it may be silent
                }
            }));
        }

        @Override
        public void onReady() {
            deliver(ready);
        }

        @Override
        public void onCancel() {
            deliver(() -> service.onCancel());
            gate.cancel();
        }

        @Override
        public void onComplete() {
            deliver(stopped ? () -> service.onCancel() : () -> service.onComplete());
            gate.cancel();
        }

        private Runnable whileOpen(Runnable event) {
            return () -> {
                if (!stopped) {
                    event.run();
                }
            };
        }

        private void deliver(Runnable event) {
            if (!gate.hold(event)) {
                run(event);
            }
        }
    }
}
