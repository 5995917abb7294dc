package dev.ratelimit.spring.internal.security;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.rule.ContextCaller;
import dev.ratelimit.spring.internal.rule.LoginLimiter;
import dev.ratelimit.spring.internal.rule.UnknownCallerException;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.ReactiveAuthenticationManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.AuthenticationException;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.ContextView;

/**
 * Runs each name-and-password authentication of a {@link ReactiveAuthenticationManager} as an attempt of the
 * {@link LoginLimiter}. The store is read and written on a worker thread, and waiting for a turn occupies no thread.
 */
record ReactivePasswordChecks(Supplier<LoginLimiter> logins) implements MethodInterceptor {

    /** One manager often delegates to another, and the attempt must count only once. */
    private static final String CHECKING = ReactivePasswordChecks.class.getName();

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (PasswordCheckInterceptor.isAuthenticate(call)
                && call.getArguments()[0] instanceof UsernamePasswordAuthenticationToken token) {
            return around((ReactiveAuthenticationManager) requireNonNull(call.getThis()))
                    .authenticate(token);
        }
        return call.proceed();
    }

    ReactiveAuthenticationManager around(ReactiveAuthenticationManager manager) {
        return token -> !(token instanceof UsernamePasswordAuthenticationToken)
                ? manager.authenticate(token)
                : Mono.deferContextual(context ->
                        context.hasKey(CHECKING) ? manager.authenticate(token) : limit(manager, token, context));
    }

    private Mono<Authentication> limit(
            ReactiveAuthenticationManager manager, Authentication token, ContextView context) {
        ContextCaller caller = context.getOrDefault(ContextCaller.class, null);
        String username = requireNonNullElse(token.getName(), "");
        return onWorker(() -> logins.get().open(username, caller == null ? null : caller.view(), true))
                .onErrorMap(UnknownCallerException.class, PasswordCheckInterceptor::explain)
                .flatMap(attempt -> awaitTurn(attempt)
                        .onErrorResume(refused -> end(attempt, false).then(Mono.error(refused)))
                        .then(Mono.defer(() -> check(manager, token, attempt))))
                .publishOn(Schedulers.parallel())
                .contextWrite(outer -> outer.put(CHECKING, true))
                .cache(); // This ignores a cancellation, so that hanging up does not make a guess free.
    }

    private static Mono<Void> awaitTurn(LoginLimiter.Attempt attempt) {
        return onWorker(attempt::tryStart)
                .flatMap(change -> Mono.fromFuture(change, true)
                        .timeout(attempt.timeLeft(), Mono.error(attempt::refusalForWaiting))
                        .then(Mono.defer(() -> awaitTurn(attempt))));
    }

    private static Mono<Authentication> check(
            ReactiveAuthenticationManager manager, Authentication token, LoginLimiter.Attempt attempt) {
        return Mono.defer(() -> manager.authenticate(token))
                .materialize()
                .delayUntil(outcome -> end(attempt, !outcome.hasValue() && isWrongPassword(outcome.getThrowable())))
                .dematerialize();
    }

    /** A reactive manager passes on the failure of its user store as it is, without wrapping it. */
    private static boolean isWrongPassword(@Nullable Throwable failure) {
        return failure == null
                || (failure instanceof AuthenticationException && PasswordCheckInterceptor.isWrongPassword(failure));
    }

    private static Mono<Void> end(LoginLimiter.Attempt attempt, boolean wrongPassword) {
        return Mono.<Void>fromRunnable(() -> attempt.end(wrongPassword)).subscribeOn(Schedulers.boundedElastic());
    }

    private static <T> Mono<T> onWorker(Callable<@Nullable T> work) {
        return Mono.fromCallable(work).subscribeOn(Schedulers.boundedElastic());
    }
}
