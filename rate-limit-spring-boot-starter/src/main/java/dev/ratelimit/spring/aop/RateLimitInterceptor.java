package dev.ratelimit.spring.aop;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.rule.Gate;
import dev.ratelimit.spring.rule.Passage;
import dev.ratelimit.spring.rule.Rule;
import dev.ratelimit.spring.rule.Visit;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Passes a call through its method's gate. */
record RateLimitInterceptor(Supplier<MethodRules> methodRules, Supplier<Gate> gate, Supplier<Visit.Source> visits)
        implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Object target = call.getThis();
        LimitedMethod method = methodRules
                .get()
                .of(call.getMethod(), target == null ? call.getMethod().getDeclaringClass() : target.getClass());
        Visit visit = visits.get().current();
        List<Rule> rules = visit != null && method.handler() ? visit.unpaid(method.rules()) : method.rules();
        Passage passage = gate.get()
                .pass(
                        rules,
                        visit,
                        (rule, name) -> call.getArguments()[
                                requireNonNull(method.parameters().get(name))]);
        if (passage == null) {
            return call.proceed();
        }
        if (visit != null) {
            visit.record(passage, method.handler());
        }
        if (!passage.allowed()) {
            throw passage.refusal();
        }
        boolean settledElsewhere = !passage.mayRefund() || (visit != null && visit.settleAtEnd(passage));
        return settledElsewhere ? call.proceed() : proceedAndSettle(call, passage);
    }

    private static @Nullable Object proceedAndSettle(MethodInvocation call, Passage passage) throws Throwable {
        Object result;
        try {
            result = call.proceed();
        } catch (Throwable thrown) {
            settle(passage, thrown);
            throw thrown;
        }
        if (result instanceof CompletionStage<?> stage) {
            stage.whenComplete((value, thrown) ->
                    settle(passage, thrown instanceof CompletionException ? thrown.getCause() : thrown));
        } else {
            settle(passage, null);
        }
        return result;
    }

    private static void settle(Passage passage, @Nullable Throwable thrown) {
        passage.settle(thrown == null ? 200 : 500, thrown);
    }
}
