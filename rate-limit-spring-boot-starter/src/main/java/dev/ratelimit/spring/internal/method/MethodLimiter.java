package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.CallerContext;
import dev.ratelimit.spring.internal.rule.RequestSnapshot;
import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import java.lang.reflect.Method;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/**
 * Applies a method's rules to each call. It does so at up to three points in the chain of advice, from the outside in:
 *
 * <ol>
 *   <li>{@link #beforeAsync}, while an {@code @Async} method is still on its caller's thread;
 *   <li>{@link #aroundCall}, after method security and before transactions and caching;
 *   <li>{@link #aroundAttempt}, inside everything else, where each retry passes.
 * </ol>
 *
 * They share one {@link MethodCall}, which travels with the invocation.
 */
public final class MethodLimiter {

    private static final String CALL = MethodCall.class.getName();
    private static final String CALLER = RequestSnapshot.class.getName();

    private final MethodRules methodRules;
    private final RuleEvaluator evaluator;
    private final BlockingEnforcer enforcer;
    private final ListenerEnforcer listeners;
    private final RequestView.Source requests;

    public MethodLimiter(
            MethodRules methodRules,
            RuleEvaluator evaluator,
            BlockingEnforcer enforcer,
            ListenerEnforcer listeners,
            RequestView.Source requests) {
        this.methodRules = methodRules;
        this.evaluator = evaluator;
        this.enforcer = enforcer;
        this.listeners = listeners;
        this.requests = requests;
    }

    /** Runs for every {@code @Async} method, since one without a limit may call one that has a limit. */
    @Nullable
    Object beforeAsync(MethodInvocation invocation) throws Throwable {
        RequestView request = methodRules.anyServiceUsesCaller() ? requests.current() : null;
        if (request != null) {
            ((ProxyMethodInvocation) invocation).setUserAttribute(CALLER, request.snapshot());
        }
        if (methodOf(invocation).mayDecideOnExecutor()) {
            return invocation.proceed();
        }
        MethodCall call = callOf(invocation);
        call.admit(invocation);
        try {
            return invocation.proceed();
        } catch (RejectedExecutionException rejected) {
            call.end(rejected);
            throw rejected;
        }
    }

    /** Runs on the executor's thread, and hands it the caller. */
    static @Nullable Object afterAsync(MethodInvocation invocation) throws Throwable {
        CallerContext.enter((RequestSnapshot) ((ProxyMethodInvocation) invocation).getUserAttribute(CALLER));
        try {
            return invocation.proceed();
        } finally {
            CallerContext.leave();
        }
    }

    @Nullable
    Object aroundCall(MethodInvocation invocation) throws Throwable {
        MethodCall call = callOf(invocation);
        if (!call.isAdmitted()) {
            call.admit(invocation);
        }
        return proceed(invocation, call::end);
    }

    @Nullable
    Object aroundAttempt(MethodInvocation invocation) throws Throwable {
        MethodCall call = callOf(invocation);
        call.startAttempt(invocation);
        return proceed(invocation, call::attemptEnded);
    }

    private MethodCall callOf(MethodInvocation invocation) {
        ProxyMethodInvocation attributes = (ProxyMethodInvocation) invocation;
        MethodCall call = (MethodCall) attributes.getUserAttribute(CALL);
        if (call == null) {
            LimitedMethod method = methodOf(invocation);
            RequestView request = requests.current();
            boolean isMessage = method.listener() && request == null;
            call = new MethodCall(method, request, evaluator, isMessage ? listeners::enforce : enforcer::enforce);
            attributes.setUserAttribute(CALL, call);
        }
        return call;
    }

    private LimitedMethod methodOf(MethodInvocation invocation) {
        Object target = invocation.getThis();
        Method method = invocation.getMethod();
        return methodRules.of(method, target == null ? method.getDeclaringClass() : target.getClass());
    }

    /** Proceeds, and reports the exception or null once the method has ended or its future has completed. */
    private static @Nullable Object proceed(MethodInvocation invocation, Consumer<@Nullable Throwable> ended)
            throws Throwable {
        Object result;
        try {
            result = invocation.proceed();
        } catch (Throwable thrown) {
            ended.accept(thrown);
            throw thrown;
        }
        if (result instanceof CompletionStage<?> stage) {
            stage.whenComplete((value, thrown) ->
                    ended.accept(thrown instanceof CompletionException ? thrown.getCause() : thrown));
        } else {
            ended.accept(null);
        }
        return result;
    }
}
