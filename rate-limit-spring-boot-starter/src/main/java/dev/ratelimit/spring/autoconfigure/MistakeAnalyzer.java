package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.rule.Mistake;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Reports a {@link Mistake} as a description and an action, in place of a stack trace. */
final class MistakeAnalyzer extends AbstractFailureAnalyzer<Mistake> {

    @Override
    protected FailureAnalysis analyze(Throwable failure, Mistake mistake) {
        return new FailureAnalysis(mistake.problem(), mistake.fix(), mistake);
    }
}
