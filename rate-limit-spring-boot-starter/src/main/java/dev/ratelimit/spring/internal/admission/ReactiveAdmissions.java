package dev.ratelimit.spring.internal.admission;

import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.expression.AwaitedValues;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.rule.Rule;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.ContextView;

/** {@link Admissions} for Reactor, where an expression may give a {@code Mono} and a subscriber may cancel at any moment. */
public final class ReactiveAdmissions {

    private final Admissions admissions;

    public ReactiveAdmissions(Admissions admissions) {
        this.admissions = admissions;
    }

    /**
     * Completes when the call may go ahead.
     *
     * @param decided takes the admission. It must throw a refusal, and see to it that an admitted call is ended. If the
     *     subscriber cancels first, it is not called and the call is refunded.
     */
    public Mono<Void> admit(List<Rule> rules, Caller caller, Variables variables, Consumer<Admission> decided) {
        return Mono.deferContextual(context -> admit(rules, caller, variables, context, decided));
    }

    /** The same, but it starts at once, so call it at subscription. It returns {@code Mono.empty()} if nothing had to wait. */
    public Mono<Void> admit(
            List<Rule> rules, Caller caller, Variables variables, ContextView context, Consumer<Admission> decided) {
        // A servlet thread waits for the store as it always does, so that the method still sees its thread-locals.
        return evaluate(
                rootOf(caller, variables, context),
                root -> admissions.evaluate(rules, root),
                claims -> pass(
                        admissions.admitAsync(claims, caller.request(), resumer(), caller.onRequestThread()), decided));
    }

    /** The same for a call with a strategy of its own. It starts at once, so call it at subscription. */
    public Mono<Void> admit(WaitStrategy strategy, Consumer<Admission> decided) {
        return pass(admissions.admitAsync(strategy, resumer()), decided);
    }

    public Mono<RuleClaims> evaluate(List<Rule> rules, Caller caller, Variables variables) {
        return Mono.deferContextual(context ->
                evaluate(rootOf(caller, variables, context), root -> admissions.evaluate(rules, root), Mono::just));
    }

    public ExpressionRoot rootOf(Caller caller, Variables variables, ContextView context) {
        ExpressionRoot root = admissions.rootOf(caller, variables);
        root.setAwaitedValues(new AwaitedValues(context));
        return root;
    }

    /** Passes on the result of evaluating expressions. If one has to be awaited, the evaluation is repeated once it has arrived. */
    public static <V, T> Mono<T> evaluate(
            ExpressionRoot root, Function<ExpressionRoot, V> evaluation, Function<V, Mono<T>> next) {
        V value;
        try {
            value = evaluation.apply(root);
        } catch (AwaitedValues.Pending pending) {
            return Mono.fromFuture(pending.value)
                    .onErrorComplete()
                    .then(Mono.defer(() -> evaluate(root, evaluation, next)));
        }
        return next.apply(value);
    }

    private static Executor resumer() {
        Scheduler resume = Schedulers.isInNonBlockingThread() ? Schedulers.parallel() : Schedulers.boundedElastic();
        return resume::schedule;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // an admission that failed has charged nothing
    private static Mono<Void> pass(CompletableFuture<Admission> admitted, Consumer<Admission> decided) {
        if (admitted.isDone()) {
            decided.accept(Futures.await(admitted));
            return Mono.empty();
        }
        // Reactor drops a value that races with a cancellation, so exactly one of the two must take the admission.
        AtomicBoolean taken = new AtomicBoolean();
        return Mono.fromFuture(admitted, true)
                .flatMap(admission -> taken.getAndSet(true)
                        ? Mono.<Void>never()
                        : Mono.<Void>fromRunnable(() -> decided.accept(admission)))
                .doFinally(signal -> {
                    if (signal == SignalType.CANCEL && !taken.getAndSet(true) && !admitted.cancel(false)) {
                        admitted.thenAccept(Admission::abandon);
                    }
                });
    }
}
