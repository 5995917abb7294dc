package dev.ratelimit.core.internal.distributed.health;

import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.support.HashedKey;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets only as many calls be in flight as a healthy backend answers well within the timeout, so that a timeout says
 * something about the backend. The other calls wait here, in a queue for each client. The queues take turns, and the
 * longest makes room when the backlog is full, so one client's flood fails only its own calls.
 */
final class Backlog {

    /** The calls that may be in flight without having waited. */
    private static final int MAX_DIRECT = 1024;

    /** The places for calls that have waited. Each shard has its own part, so one that hangs holds up no other. */
    private static final int PLACES = 256;

    private static final int MIN_PLACES_PER_SHARD = 16;
    private static final int MAX_WAITING = 20_000;

    private final AtomicInteger direct = new AtomicInteger();
    private final Runnable directPlace = direct::decrementAndGet;
    private final ReentrantLock lock = new ReentrantLock();
    private final List<Shard> shards =
            Stream.generate(Shard::new).limit(HashedKey.GROUPS).toList();
    private Deque<Turn> longest = new ArrayDeque<>();
    private int waiting;

    /** Returns null if the call must wait. Otherwise the caller runs the result when the call has ended. */
    @Nullable
    Runnable tryTakePlace() {
        if (direct.incrementAndGet() <= MAX_DIRECT) {
            return directPlace;
        }
        directPlace.run();
        return null;
    }

    /** Gives back places from {@link #tryTakePlace} all at once. */
    void release(int places) {
        direct.addAndGet(-places);
    }

    /** Queues a call for one of {@code shardCount} shards. */
    Turn await(int shard, int shardCount, Command command) {
        Turn turn = new Turn(
                shards.get(shard),
                command.steps().stream().map(Command.Step::key).toList());
        Turn pushedOut;
        lock.lock();
        try {
            turn.shard.places = Math.max(PLACES / shardCount, MIN_PLACES_PER_SHARD);
            Deque<Turn> queue = turn.shard.queues.computeIfAbsent(turn.client, client -> new ArrayDeque<>(1));
            queue.add(turn);
            longest = queue.size() >= longest.size() ? queue : longest;
            pushedOut = ++waiting > MAX_WAITING ? longest.removeLast() : null;
            if (pushedOut != null) {
                pushedOut.left(longest);
            }
        } finally {
            lock.unlock();
        }
        if (pushedOut != null) {
            pushedOut.place.complete(Optional.empty());
        }
        turn.shard.serve(0);
        return turn;
    }

    /** A call that waits. */
    final class Turn {

        /** Gets what the caller runs when the call has ended, or nothing if the call is not to be sent. */
        final CompletableFuture<Optional<Runnable>> place = new CompletableFuture<>();

        private final Shard shard;
        private final List<HashedKey> client;

        private Turn(Shard shard, List<HashedKey> client) {
            this.shard = shard;
            this.client = client;
        }

        void giveUp() {
            lock.lock();
            try {
                Deque<Turn> queue = shard.queues.get(client);
                if (queue == null || !queue.remove(this)) {
                    return;
                }
                left(queue);
            } finally {
                lock.unlock();
            }
            place.complete(Optional.empty());
        }

        private void left(Deque<Turn> queue) {
            waiting--;
            if (queue.isEmpty()) {
                shard.queues.remove(client);
            }
        }
    }

    private final class Shard {

        /** In the order of their turns. None is empty. */
        final Map<List<HashedKey>, Deque<Turn>> queues = new LinkedHashMap<>();

        int places;
        private int inFlight;

        /** A call can end while it is being sent. With one thread serving at a time, that causes no recursion. */
        private boolean serving;

        void serve(int ended) {
            for (Turn turn = next(ended, false); turn != null; turn = next(0, true)) {
                turn.place.complete(Optional.of(() -> serve(1)));
            }
        }

        private @Nullable Turn next(int ended, boolean byServingThread) {
            lock.lock();
            try {
                inFlight -= ended;
                if (serving && !byServingThread) {
                    return null;
                }
                serving = inFlight < places && !queues.isEmpty();
                if (!serving) {
                    return null;
                }
                Iterator<Deque<Turn>> first = queues.values().iterator();
                Deque<Turn> queue = first.next();
                first.remove();
                Turn turn = queue.removeFirst();
                if (!queue.isEmpty()) {
                    queues.put(turn.client, queue);
                }
                waiting--;
                inFlight++;
                return turn;
            } finally {
                lock.unlock();
            }
        }
    }
}
