package dev.ratelimit.spring.internal.security;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.rule.LoginLimiter;
import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.UnknownCallerException;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.authentication.CredentialsExpiredException;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.authentication.password.CompromisedPasswordException;
import org.springframework.security.core.Authentication;

/** Runs each name-and-password authentication of an {@link AuthenticationManager} as an attempt of the {@link LoginLimiter}. */
record PasswordCheckInterceptor(Supplier<LoginLimiter> logins, RequestView.Source requests)
        implements MethodInterceptor {

    /** One manager often delegates to another, and the attempt must count only once. */
    private static final ThreadLocal<Boolean> CHECKING = new ThreadLocal<>();

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        return isAuthenticate(call) ? limit(call.getArguments()[0], call::proceed) : call.proceed();
    }

    static boolean isAuthenticate(MethodInvocation call) {
        return call.getMethod().getName().equals("authenticate") && call.getArguments().length == 1;
    }

    /** Limits a manager without a proxy, for one that is found anew for each request. */
    @SuppressWarnings("NullAway") // the result is null only where the manager returns null itself
    AuthenticationManager around(AuthenticationManager manager) {
        return token -> (Authentication) limit(token, () -> manager.authenticate(token));
    }

    private <E extends Throwable> @Nullable Object limit(@Nullable Object authentication, Check<E> check) throws E {
        if (!(authentication instanceof UsernamePasswordAuthenticationToken token) || CHECKING.get() != null) {
            return check.run();
        }
        LoginLimiter.Attempt attempt = begin(requireNonNullElse(token.getName(), ""));
        boolean wrong = true;
        CHECKING.set(true);
        try {
            Object result = check.run();
            wrong = result == null;
            return result;
        } catch (RuntimeException e) {
            wrong = isWrongPassword(e);
            throw e;
        } finally {
            CHECKING.remove();
            attempt.end(wrong);
        }
    }

    private LoginLimiter.Attempt begin(String username) {
        try {
            return logins.get().begin(username, requests.current());
        } catch (UnknownCallerException e) {
            throw explain(e);
        }
    }

    /** False if the user store has failed, or if the password was right but is expired or compromised. */
    static boolean isWrongPassword(@Nullable Throwable failure) {
        return !(failure instanceof AuthenticationServiceException
                || failure instanceof CredentialsExpiredException
                || failure instanceof CompromisedPasswordException);
    }

    static IllegalStateException explain(UnknownCallerException e) {
        return new IllegalStateException(
                "Failed logins are limited, but " + e.getMessage()
                        + ". Check the password on the request's thread or through @Async, or write key: username.",
                e);
    }

    @FunctionalInterface
    private interface Check<E extends Throwable> {
        @Nullable
        Object run() throws E;
    }
}
