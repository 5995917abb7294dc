package dev.ratelimit.core.internal.distributed.health;

import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The callers that join another's call, because they have the same request. They share its command, its deadline and its
 * reply, which are most of a call's cost. Each still takes a place of the {@link Backlog}, and gets a result of its own.
 *
 * <p>A group is open from when its call is in the backend's queue until the backend counts its callers. So nobody waits for
 * a group to fill, and nobody is decided at a time before it asked.
 */
public final class CallGroup<R> {
    /** The group times out with its last caller, which must not keep the first one waiting noticeably longer. */
    private static final long MAX_SPREAD_NANOS = 1_000_000;

    private final CounterRequest request;

    /** Null unless the group is open. */
    private @Nullable Backlog backlog;

    private boolean closed;
    private long firstDeadline;
    private volatile long spread;
    private List<CompletableFuture<R>> members = List.of();

    public CallGroup(CounterRequest request) {
        this.request = request;
    }

    /** Returns null if the caller needs a call of its own. */
    public synchronized @Nullable CompletableFuture<R> tryJoin(CounterRequest other, long deadline) {
        long later = deadline - firstDeadline;
        if (backlog == null
                || Math.abs(later) > MAX_SPREAD_NANOS
                || !request.equals(other)
                || backlog.tryTakePlace() == null) {
            return null;
        }
        if (members.isEmpty()) {
            members = new ArrayList<>();
        }
        spread = Math.max(spread, later);
        CompletableFuture<R> member = new CompletableFuture<>();
        members.add(member);
        return member;
    }

    synchronized void open(Backlog places, long deadline) {
        if (!closed) {
            backlog = places;
            firstDeadline = deadline;
        }
    }

    /** Returns how many have joined. */
    synchronized int close() {
        closed = true;
        backlog = null;
        return members.size();
    }

    /** How much later than the first caller's deadline the last one's is. */
    long spread() {
        return spread;
    }

    /** Has each member of a closed group answered, in order. The first has the position 1. */
    void answer(ObjIntConsumer<CompletableFuture<R>> answer) {
        for (int i = 0; i < members.size(); i++) {
            answer.accept(members.get(i), i + 1);
        }
    }
}
