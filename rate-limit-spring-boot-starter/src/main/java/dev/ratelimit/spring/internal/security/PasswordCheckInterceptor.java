package dev.ratelimit.spring.internal.security;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.rule.LoginLimiter;
import dev.ratelimit.spring.internal.rule.RequestView;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.authentication.CredentialsExpiredException;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.authentication.password.CompromisedPasswordException;

/** Runs each name-and-password authentication of an {@link AuthenticationManager} as an attempt of the {@link LoginLimiter}. */
record PasswordCheckInterceptor(Supplier<LoginLimiter> logins, RequestView.Source requests)
        implements MethodInterceptor {

    /** One manager often delegates to another, and the attempt must count only once. */
    private static final ThreadLocal<Boolean> CHECKING = new ThreadLocal<>();

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (!call.getMethod().getName().equals("authenticate")
                || call.getArguments().length != 1
                || !(call.getArguments()[0] instanceof UsernamePasswordAuthenticationToken token)
                || CHECKING.get() != null) {
            return call.proceed();
        }
        LoginLimiter.Attempt attempt = logins.get().begin(requireNonNullElse(token.getName(), ""), requests.current());
        boolean wrong = true;
        CHECKING.set(true);
        try {
            Object result = call.proceed();
            wrong = result == null;
            return result;
        } catch (AuthenticationServiceException | CredentialsExpiredException | CompromisedPasswordException e) {
            wrong = false; // the user store has failed, or the password was right
            throw e;
        } finally {
            CHECKING.remove();
            attempt.end(wrong);
        }
    }
}
