package dev.ratelimit.spring.internal.shedding;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.core.internal.shedding.Place;
import dev.ratelimit.core.internal.shedding.WaitingRoom;
import dev.ratelimit.core.internal.support.Scheduler;
import dev.ratelimit.spring.internal.admission.WaitPermits;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.expression.ExpressionValues;
import dev.ratelimit.spring.internal.expression.RuleExpression;
import dev.ratelimit.spring.internal.expression.RuleExpressionParser;
import dev.ratelimit.spring.internal.expression.VariableScope;
import dev.ratelimit.spring.internal.http.RequestCompletion;
import dev.ratelimit.spring.internal.properties.SheddingProperties;
import dev.ratelimit.spring.internal.refusal.OverloadedException;
import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.RuleKey;
import dev.ratelimit.spring.internal.settings.SheddingSettings;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One entry of {@code rate-limit.load-shedding} in one version of the configuration. It asks its shedder for places. */
public final class SheddingEntry {

    private static final int CORES = Runtime.getRuntime().availableProcessors();

    private final SheddingSettings settings;
    private final LoadShedder shedder;
    private final Shedders.Server server;
    private final RuleKey key;
    private final @Nullable RuleExpression priority;
    private final WaitingRoom onThreads;
    private final WaitingRoom onTimers;

    SheddingEntry(SheddingSettings settings, LoadShedder shedder, Shedders.Server server, RuleExpressionParser parser) {
        this.settings = settings;
        this.shedder = shedder;
        this.server = server;
        SheddingProperties properties = settings.properties();
        VariableScope scope =
                properties.grpc().isEmpty() ? VariableScope.ofPaths(properties.paths()) : VariableScope.NONE;
        key = RuleKey.parse(Setting.of(settings.location() + ".key", properties.key()), scope, parser);
        Setting stated = Setting.of(settings.location() + ".priority", properties.priority());
        priority = stated == null ? null : parser.parse(stated, scope);
        Set<WaitPermits.Holder> holder = Set.of(new WaitPermits.Holder(WaitPermits.Kind.POLICY, settings.location()));
        double maxWait = settings.maxWait().toNanos() / 1e9;
        onThreads = new Room(server.permits(), holder, maxWait);
        onTimers = new Room(server.permits().onTimers(), holder, maxWait);
    }

    public SheddingSettings settings() {
        return settings;
    }

    public LoadShedder shedder() {
        return shedder;
    }

    /** Holds the thread until the request has its place. It throws if the request is shed, as it is after an interrupt. */
    @SuppressWarnings("ThreadPriorityCheck") // a virtual thread that yields goes to the back of the queue
    public void await(ExpressionRoot request, RequestCompletion completion) {
        Place place = enter(request, completion, onThreads);
        if (!place.admitted().isDone()) {
            block(place);
        }
        requireAdmitted(place.admitted().join());
        if (shouldYield() && server.threads().getAsInt() == LoadShedder.UNLIMITED_THREADS) {
            Thread.yield();
        }
    }

    private static void block(Place place) {
        try {
            place.admitted().get();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        } catch (InterruptedException e) {
            place.timeOut();
            Thread.currentThread().interrupt();
        }
    }

    /** The same without a thread. If the future is not done yet, it completes on a thread that must not run the request. */
    public CompletableFuture<Boolean> enter(ExpressionRoot request, RequestCompletion completion) {
        return enter(request, completion, onTimers).admitted();
    }

    /**
     * Whether an admitted request should let others go first. Virtual threads and event loops do not interrupt a request that
     * computes, so with all cores in use the others would queue in front of the shedder, unseen.
     */
    public boolean shouldYield() {
        return shedder.running() >= CORES;
    }

    /** Throws the exception that the entry points answer with a 503. */
    public static void requireAdmitted(boolean admitted) {
        if (!admitted) {
            throw OverloadedException.INSTANCE;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only stops the timer
    private Place enter(ExpressionRoot request, RequestCompletion completion, WaitingRoom room) {
        String name = settings.name();
        String client = requireNonNullElse(key.of(request, name, CallKind.NAMED), Keys.GLOBAL);
        int rank = priority == null ? 0 : priority.evaluate(request, name, ExpressionValues::priority, 0);
        Place place = shedder.enter(client, rank, room, server.nanoTime().getAsLong());
        completion.addPlace(name, place);
        if (!place.admitted().isDone()) {
            // A virtual thread could not time its own wait, because it may get no core until long after.
            Future<?> timer = Scheduler.system()
                    .schedule(place::timeOut, settings.maxWait().toNanos());
            place.admitted().thenRun(() -> timer.cancel(false));
        }
        return place;
    }

    private record Room(WaitPermits permits, Set<WaitPermits.Holder> holder, double maxWait) implements WaitingRoom {
        @Override
        public boolean tryEnter() {
            return permits.tryAcquire(holder);
        }

        @Override
        public void leave() {
            permits.release(holder);
        }
    }
}
