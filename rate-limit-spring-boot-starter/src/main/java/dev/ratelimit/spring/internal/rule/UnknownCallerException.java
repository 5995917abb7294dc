package dev.ratelimit.spring.internal.rule;

/** A rule's key needs the caller, and this thread has none. Guessing would put everyone in one budget. */
public final class UnknownCallerException extends IllegalStateException {

    private static final long serialVersionUID = 1L;

    UnknownCallerException(Rule rule) {
        super("the policy '" + rule.policy().name() + "' cannot tell who is calling on this thread");
    }
}
