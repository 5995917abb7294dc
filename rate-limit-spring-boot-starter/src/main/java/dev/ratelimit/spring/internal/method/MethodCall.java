package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import dev.ratelimit.spring.internal.rule.UnknownCallerException;
import java.util.List;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** One call to a limited method. If advice retries the method, each attempt is charged and completed separately. */
final class MethodCall {

    private final LimitedMethod method;
    private final @Nullable RequestView request;
    private final @Nullable TrackedRequest tracked;
    private final List<Rule> rules;
    private final RuleEvaluator evaluator;
    private final Function<RuleClaims, RuleResults> enforcer;
    private final Thread callersThread = Thread.currentThread();

    private @Nullable RuleClaims claims;
    private @Nullable RuleResults toComplete;
    private boolean completesWithResponse;
    private boolean first = true;
    private boolean admitted;
    private boolean attempted;
    private volatile @Nullable Throwable attemptFailure;

    MethodCall(
            LimitedMethod method,
            @Nullable RequestView request,
            RuleEvaluator evaluator,
            Function<RuleClaims, RuleResults> enforcer) {
        this.method = method;
        this.request = request;
        this.evaluator = evaluator;
        this.enforcer = enforcer;
        tracked = request instanceof TrackedRequest it ? it : null;
        rules = tracked != null && method.handler() ? tracked.uncharged(method.rules()) : method.rules();
    }

    boolean isAdmitted() {
        return admitted;
    }

    /** Charges one attempt, or throws the refusal. On another thread, the claims made on the caller's are used again. */
    void admit(MethodInvocation invocation) {
        if (Thread.currentThread().equals(callersThread)) {
            claims = evaluate(invocation);
        }
        if (claims != null) {
            RuleResults results = enforcer.apply(claims);
            if (tracked != null) {
                tracked.record(results, method.handler() && first);
            }
            if (!results.allowed()) {
                throw results.refusal();
            }
            toComplete = results.needsCompletion() ? results : null;
            // A handler's result, such as a DeferredResult, may fail later. Only the request sees that.
            completesWithResponse = toComplete != null && method.handler() && completeWithResponse(results);
        }
        first = false;
        admitted = true;
    }

    /** The first attempt has been admitted already. Each further one ends the one before it. */
    void startAttempt(MethodInvocation invocation) {
        if (attempted) {
            end(attemptFailure);
        }
        if (!admitted) {
            admit(invocation);
        }
        attempted = true;
    }

    void attemptEnded(@Nullable Throwable thrown) {
        attemptFailure = thrown;
    }

    void end(@Nullable Throwable thrown) {
        RuleResults results = toComplete;
        toComplete = null;
        admitted = false;
        attempted = false;
        if (results == null) {
            return;
        }
        if (thrown != null || !method.handler()) {
            results.setMethodException(thrown);
        }
        if (!completesWithResponse && !completeWithResponse(results)) {
            results.complete(thrown == null ? 200 : 500, thrown);
        }
    }

    private boolean completeWithResponse(RuleResults results) {
        return tracked != null && tracked.completeWithResponse(results);
    }

    private @Nullable RuleClaims evaluate(MethodInvocation invocation) {
        try {
            return evaluator.evaluate(rules, request, method.variables(invocation));
        } catch (UnknownCallerException e) {
            throw new IllegalStateException(
                    "@RateLimited on " + method.location() + " counts each caller, but "
                            + e.getMessage()
                            + ". Call it on the request's thread or through @Async, pass the caller as an argument"
                            + " and write key = \"#argument\", or write key = \"global\" to count all calls together.",
                    e);
        }
    }
}
