package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.CallCompletion;
import dev.ratelimit.spring.internal.rule.Caller;
import dev.ratelimit.spring.internal.rule.Ending;
import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import dev.ratelimit.spring.internal.rule.UnknownCallerException;
import dev.ratelimit.spring.internal.rule.Variables;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One call to a limited method. If advice retries the method, each attempt is charged and completed separately. */
final class MethodCall {

    private final LimitedMethod method;
    private final @Nullable RequestView request;
    private final @Nullable TrackedRequest tracked;
    private final List<Rule> rules;
    private final RuleEvaluator evaluator;
    private final Thread callersThread = Thread.currentThread();

    /** A reactive call may be cancelled from any thread. */
    private final AtomicReference<@Nullable CallCompletion> toComplete = new AtomicReference<>();

    private @Nullable Caller caller;
    private @Nullable RuleClaims claims;
    private boolean first = true;
    private boolean admitted;
    private boolean async;
    private volatile boolean completesWithResponse;
    private volatile boolean attempted;
    private volatile boolean cancelled;
    private volatile @Nullable Throwable attemptFailure;

    /** A call whose user is the one on this thread. */
    MethodCall(LimitedMethod method, @Nullable RequestView request, RuleEvaluator evaluator) {
        this.method = method;
        this.request = request;
        this.evaluator = evaluator;
        tracked = request instanceof TrackedRequest it ? it : null;
        List<Rule> all = method.rules().at(request == null ? null : request.pin());
        rules = tracked != null && method.handler() ? tracked.uncharged(all) : all;
    }

    MethodCall(LimitedMethod method, Caller caller, RuleEvaluator evaluator) {
        this(method, caller.request(), evaluator);
        this.caller = caller;
    }

    LimitedMethod method() {
        return method;
    }

    List<Rule> rules() {
        return rules;
    }

    /** A later attempt may run on any thread. */
    Caller caller() {
        Caller known = requireNonNull(caller);
        return first ? known : new Caller(known.request(), known.user(), false);
    }

    Variables variables(@Nullable Object[] arguments) {
        return (rule, name) -> arguments[requireNonNull(method.parameters().get(name))];
    }

    /** Whether it is a listener's call for a message, which waits instead of being refused. */
    boolean isMessage() {
        return method.listener() && request == null;
    }

    boolean isAdmitted() {
        return admitted;
    }

    /** Charges one attempt, or throws the refusal. On another thread, the claims made on the caller's are used again. */
    void admit(@Nullable Object[] arguments, BlockingEnforcer enforcer) {
        RuleClaims made = evaluate(rules, arguments);
        if (made != null) {
            accept(enforcer.enforce(made));
        }
        markAdmitted();
    }

    /** Waits until a message is admitted. That may take long, so each try uses the configuration of its moment. */
    void admitMessage(@Nullable Object[] arguments, ListenerEnforcer enforcer) {
        RuleResults results = enforcer.enforce(() -> evaluate(method.rules().current(), arguments));
        if (results != null) {
            accept(results);
        }
        markAdmitted();
    }

    private @Nullable RuleClaims evaluate(List<Rule> applicable, @Nullable Object[] arguments) {
        try {
            if (caller != null) {
                claims = evaluator.evaluate(applicable, caller, variables(arguments));
            } else if (Thread.currentThread().equals(callersThread)) {
                claims = evaluator.evaluate(applicable, request, variables(arguments));
            }
            return claims;
        } catch (UnknownCallerException e) {
            throw explain(e);
        }
    }

    /** Takes over the results of one attempt, or throws their refusal. */
    void accept(RuleResults results) {
        if (tracked != null) {
            tracked.record(results, method.handler() && first);
        }
        if (!results.allowed()) {
            throw results.refusal();
        }
        CallCompletion completion = results.completion();
        if (completion != null) {
            completion.methodStarted(!method.handler() || async);
            // A handler's result, such as a DeferredResult, may fail later. Only the request sees that.
            completesWithResponse = method.handler() && completeWithResponse(completion);
            toComplete.set(completion);
            if (cancelled) {
                cancel();
            }
        }
    }

    /** An {@code @Async} handler can outlive its response. */
    void markAsync() {
        async = true;
    }

    void markAdmitted() {
        first = false;
        admitted = true;
    }

    /** Ends the attempt before, if there was one. Returns whether the new one is admitted already, as the first is. */
    boolean nextAttempt() {
        if (attempted) {
            end(null, attemptFailure, true);
            attemptFailure = null;
        }
        attempted = true;
        return admitted;
    }

    void attemptEnded(@Nullable Throwable thrown) {
        attemptFailure = thrown;
    }

    void emitted(Object element) {
        CallCompletion completion = toComplete.get();
        if (completion != null) {
            completion.methodEmitted(element);
        }
    }

    void end(@Nullable Object result, @Nullable Throwable thrown) {
        end(result, thrown, thrown != null || !method.handler());
    }

    private void end(@Nullable Object result, @Nullable Throwable thrown, boolean isAllTheWork) {
        CallCompletion completion = toComplete.getAndSet(null);
        admitted = false;
        attempted = false;
        if (completion == null) {
            return;
        }
        completion.methodEnded(result, thrown, isAllTheWork);
        if (!completesWithResponse && !completion.isDone() && !completeWithResponse(completion)) {
            completion.complete(Ending.FINISHED, thrown == null ? 200 : 500, thrown);
        }
    }

    /** Ends a call whose subscriber has cancelled. A handler's call is left to its request, which knows why. */
    void cancel() {
        cancelled = true;
        CallCompletion completion = toComplete.getAndSet(null);
        if (completion != null) {
            completion.methodCancelled(!completesWithResponse);
        }
    }

    /** Ends an {@code @Async} call whose future was cancelled, unless the method has already started. */
    void cancelIfQueued() {
        CallCompletion completion = attempted ? null : toComplete.getAndSet(null);
        if (completion != null) {
            completion.methodCancelled(true);
        }
    }

    private boolean completeWithResponse(CallCompletion completion) {
        return tracked != null && tracked.completeWithResponse(completion);
    }

    IllegalStateException explain(UnknownCallerException e) {
        String fix = method.kind() == ResultKind.PLAIN
                ? "Call it on the request's thread or through @Async, have it return a Mono or a Flux"
                : "Subscribe to it as part of the request's pipeline";
        return new IllegalStateException(
                "@RateLimited on " + method.location() + " counts each caller, but " + e.getMessage() + ". " + fix
                        + ", pass the caller as an argument and write key = \"#argument\","
                        + " or write key = \"global\" to count all calls together.",
                e);
    }
}
