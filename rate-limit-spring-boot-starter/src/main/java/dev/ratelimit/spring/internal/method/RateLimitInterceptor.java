package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Applies a method's rules to each call. */
record RateLimitInterceptor(
        Supplier<MethodRules> methodRules,
        Supplier<RuleEvaluator> evaluator,
        Supplier<BlockingEnforcer> enforcer,
        Supplier<RequestView.Source> requests)
        implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Object target = call.getThis();
        LimitedMethod method = methodRules
                .get()
                .of(call.getMethod(), target == null ? call.getMethod().getDeclaringClass() : target.getClass());
        RequestView request = requests.get().current();
        TrackedRequest tracked = request instanceof TrackedRequest it ? it : null;
        List<Rule> rules = tracked != null && method.handler() ? tracked.uncharged(method.rules()) : method.rules();
        RuleClaims claims = evaluator.get().evaluate(rules, request, method.variables(call));
        if (claims == null) {
            return call.proceed();
        }
        RuleResults results = enforcer.get().enforce(claims);
        if (tracked != null) {
            tracked.record(results, method.handler());
        }
        if (!results.allowed()) {
            throw results.refusal();
        }
        boolean completeHere = results.needsCompletion() && (tracked == null || !tracked.completeWithResponse(results));
        return completeHere ? proceedAndComplete(call, results) : call.proceed();
    }

    private static @Nullable Object proceedAndComplete(MethodInvocation call, RuleResults results) throws Throwable {
        Object result;
        try {
            result = call.proceed();
        } catch (Throwable thrown) {
            complete(results, thrown);
            throw thrown;
        }
        if (result instanceof CompletionStage<?> stage) {
            stage.whenComplete((value, thrown) ->
                    complete(results, thrown instanceof CompletionException ? thrown.getCause() : thrown));
        } else {
            complete(results, null);
        }
        return result;
    }

    private static void complete(RuleResults results, @Nullable Throwable thrown) {
        results.complete(thrown == null ? 200 : 500, thrown);
    }
}
