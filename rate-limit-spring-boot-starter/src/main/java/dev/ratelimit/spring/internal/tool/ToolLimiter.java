package dev.ratelimit.spring.internal.tool;

import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.caller.ReactiveCallers;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.expression.VariableScope;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.Refusal;
import dev.ratelimit.spring.internal.response.RequestDecisions;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.support.Lists;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Applies the policies with {@code tools} to a call, and answers a refusal, also one by {@code @RateLimited} within the tool. */
final class ToolLimiter {

    private final Refreshable<List<ToolRule>> rules;
    private final Refreshable<RateLimitHeaders> headers;
    private final ReactiveCallers callers;
    private final Admissions admissions;
    private final ReactiveAdmissions reactive;
    private final ToolThreads threads;

    ToolLimiter(
            LiveConfiguration configuration,
            Refreshable<RateLimitHeaders> headers,
            ReactiveCallers callers,
            Admissions admissions,
            ReactiveAdmissions reactive,
            ToolThreads threads) {
        rules = configuration.deriveEach(
                ToolKind.class,
                (policy, made) -> new ToolRule(
                        Set.copyOf(ToolKind.namesOf(policy.properties())), policy.toRule(made, VariableScope.NONE)));
        this.headers = headers;
        this.callers = callers;
        this.admissions = admissions;
        this.reactive = reactive;
        this.threads = threads;
    }

    Mono<CallToolResult> call(String tool, Supplier<Mono<CallToolResult>> handler) {
        return Mono.deferContextual(callers::find).flatMap(caller -> {
            ToolCall call = new ToolCall(caller);
            call.completion.startObserving();
            return Mono.defer(() -> admit(tool, call, caller))
                    .then(threads.run(call, Mono.defer(handler)))
                    .map(result -> answer(call, result))
                    .onErrorResume(thrown -> answer(call, thrown))
                    .doOnSuccess(result -> call.end(200))
                    .doOnCancel(call::cancel);
        });
    }

    private Mono<Void> admit(String tool, ToolCall call, Caller caller) {
        List<Rule> applicable = Lists.map(Lists.filter(rules.at(call.pin()), it -> it.covers(tool)), ToolRule::rule);
        Caller known = new Caller(call, caller.user(), false);
        Variables variables = (policy, name) -> tool;
        Consumer<Admission> decided = admission -> {
            CallCompletion completion = admission.orRefuse().completion();
            if (completion != null) {
                call.completion.add(completion);
            }
        };
        if (!caller.onRequestThread()) {
            return reactive.admit(applicable, known, variables, decided);
        }
        // The transport holds a servlet thread anyway, and a tool that runs on it needs its security context.
        decided.accept(admissions.admit(admissions.evaluate(applicable, known, variables)));
        return Mono.empty();
    }

    /** A tool that has caught a refusal and written a result of its own keeps that. */
    private CallToolResult answer(ToolCall call, CallToolResult result) {
        if (!Boolean.TRUE.equals(result.isError())) {
            return result;
        }
        RuntimeException refusal = call.refusal();
        if (refusal != null
                && Lists.any(
                        result.content(),
                        it -> it instanceof TextContent text && text.text().contains(refusal.getMessage()))) {
            return refuse(call, refusal);
        }
        call.end(500);
        return result;
    }

    private Mono<CallToolResult> answer(ToolCall call, Throwable thrown) {
        RuntimeException refusal = WrappedRefusals.find(thrown);
        if (refusal != null) {
            return Mono.just(refuse(call, refusal));
        }
        call.completion.failed(thrown);
        call.end(500);
        return Mono.error(thrown);
    }

    private CallToolResult refuse(ToolCall call, RuntimeException exception) {
        Refusal refusal = Refusal.of(exception, new RequestDecisions(), headers.current());
        call.leavePlaces();
        call.completion.failed(exception);
        call.end(refusal.status());
        return CallToolResult.builder()
                .isError(true)
                .addTextContent(causeOf(refusal.reason()) + " "
                        + refusal.retryAfter().map(ToolLimiter::advice).orElse("Waiting will not help."))
                .build();
    }

    private static String causeOf(@Nullable RefusalReason reason) {
        if (reason == null) {
            return "This tool is unavailable just now.";
        }
        return reason == RefusalReason.USED_UP ? "Rate limit exceeded." : reason.sentence();
    }

    private static String advice(Duration wait) {
        long seconds = Math.max(1, wait.plusNanos(999_999_999).toSeconds());
        return "Try again in " + seconds + (seconds == 1 ? " second." : " seconds.");
    }

    private record ToolRule(Set<String> names, Rule rule) {

        boolean covers(String tool) {
            return names.contains(ToolKind.ALL) || names.contains(tool);
        }
    }
}
