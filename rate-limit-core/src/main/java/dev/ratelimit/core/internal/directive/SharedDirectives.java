package dev.ratelimit.core.internal.directive;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.internal.directive.DirectiveLog.Change;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.LogThrottle;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Keeps this instance's directives in step with the others', by following the {@link DirectiveLog} in the background. No
 * request ever waits for that.
 *
 * <p>If the last change that this instance has read is no longer in the log, one of two things has happened. Either so
 * much has changed that the log has been trimmed, and then all directives are read afresh. Or Redis has lost its data, and
 * then this instance writes back what it knows, except the directives that the new log has changed.
 */
@SuppressWarnings("FutureReturnValueIgnored") // what fails in the background is tried again at the next sync
public final class SharedDirectives implements Directives {

    /** Short enough for a block to reach every instance within a second. */
    public static final Duration SYNC_INTERVAL = Duration.ofMillis(400);

    private static final System.Logger LOG = System.getLogger(SharedDirectives.class.getName());

    /** Redis ignores a write that comes later than this, so one that is reported as failed cannot land afterwards. */
    private static final long WRITE_MICROS = 1_000_000;

    private static final long REPLY_SECONDS = 2;
    private static final long READ_SECONDS = 10;
    private static final int MAX_BATCH = 200;

    private final DirectiveTable table;
    private final DirectiveLog log;
    private final BooleanSupplier isDown;
    private final LogThrottle failureLog = new LogThrottle(Duration.ofMinutes(10));

    /** Directives that this instance follows and Redis does not have yet. */
    private final Map<Directive.Id, Directive> unsent = new LinkedHashMap<>();

    /** The versions of this instance's own changes, until they have been read back. Older changes must not undo them. */
    private final Map<Directive.Id, Long> written = new HashMap<>();

    private long readVersion;
    private CompletableFuture<?> reading = completedFuture(null);
    private CompletableFuture<?> sending = completedFuture(null);

    public SharedDirectives(DirectiveTable table, DirectiveLog log, BooleanSupplier isDown) {
        this.table = table;
        this.log = log;
        this.isDown = isDown;
    }

    @Override
    public DirectiveTable table() {
        return table;
    }

    @Override
    public synchronized CompletableFuture<?> write(List<Directive> directives) {
        if (isDown.getAsBoolean()) {
            return failedFuture(new RateLimiterUnavailableException());
        }
        // After the running batch, which may hold a block that these lift. It is then not sent again either.
        List<Directive> withdrawn = directives.stream()
                .map(directive -> unsent.remove(directive.id()))
                .filter(Objects::nonNull)
                .toList();
        return sending.thenCompose(sent -> writeToLog(directives, false))
                .exceptionallyCompose(failure -> {
                    sendLater(withdrawn);
                    return failedFuture(new RateLimiterUnavailableException());
                })
                .thenAccept(versions -> followWritten(directives, versions));
    }

    private synchronized void sendLater(List<Directive> directives) {
        directives.forEach(directive -> unsent.putIfAbsent(directive.id(), directive));
    }

    private CompletableFuture<List<Long>> writeToLog(List<Directive> directives, boolean restoring) {
        return logged(
                log.write(directives, restoring, now() + WRITE_MICROS).orTimeout(REPLY_SECONDS, TimeUnit.SECONDS));
    }

    private synchronized void followWritten(List<Directive> directives, List<Long> versions) {
        for (int i = 0; i < directives.size(); i++) {
            Directive directive = directives.get(i);
            long version = versions.get(i);
            if (version == DirectiveLog.FULL) {
                throw directive.id().kind().tooMany();
            }
            if (version == DirectiveLog.UNCHANGED || noteWritten(directive, version)) {
                table.put(directive);
            }
        }
    }

    /** Returns false if the change has been read back already, perhaps with a later one. */
    private boolean noteWritten(Directive directive, long version) {
        return version > readVersion && written.merge(directive.id(), version, Math::max) == version;
    }

    @Override
    public synchronized boolean announce(Directive directive) {
        if (!table.offer(directive)) {
            return false;
        }
        Directive.Kind kind = directive.id().kind();
        if (kind.isBlock() || unsent.size() < kind.max) {
            unsent.put(directive.id(), requireNonNullElse(table.find(directive.id()), directive));
        }
        if (sending.isDone()) {
            sendUnsent();
        }
        return true;
    }

    /** The future completes when all is sent or a call has failed, and never fails. */
    public synchronized CompletableFuture<?> sendUnsent() {
        if (!sending.isDone()) {
            return sending.thenCompose(sent -> Boolean.TRUE.equals(sent) ? sendUnsent() : completedFuture(null));
        }
        if (unsent.isEmpty() || isDown.getAsBoolean()) {
            return completedFuture(null);
        }
        List<Directive> batch = unsent.values().stream().limit(MAX_BATCH).toList();
        CompletableFuture<Boolean> sent =
                writeToLog(batch, true).handle((versions, failure) -> failure == null && noteSent(batch, versions));
        sending = sent;
        return sent.thenCompose(succeeded -> succeeded ? sendUnsent() : completedFuture(null));
    }

    @SuppressWarnings("ReferenceEquality") // an equal refresh may have been announced while the batch was under way
    private synchronized boolean noteSent(List<Directive> batch, List<Long> versions) {
        for (int i = 0; i < batch.size(); i++) {

            Directive directive = batch.get(i);
            unsent.computeIfPresent(directive.id(), (id, latest) -> latest == directive ? null : latest);
            noteWritten(directive, versions.get(i));
        }
        return true;
    }

    /** Drops what has expired. No sync runs during an outage, so without this the unsent blocks would pile up. */
    public void sweep() {
        table.sweep();
        dropExpiredUnsent();
    }

    private synchronized void dropExpiredUnsent() {
        unsent.values()
                .removeIf(
                        directive -> directive.id().kind() != Directive.Kind.REFRESH && directive.expiresAt() <= now());
    }

    /** Reads what has changed, and sends what is waiting. The future never fails. */
    public synchronized CompletableFuture<?> sync() {
        if (reading.isDone()) {
            dropExpiredUnsent();
            Map<Directive.Id, Long> ownChanges = Map.copyOf(written);
            long from = readVersion;
            CompletableFuture<?> read = log.latest()
                    .orTimeout(REPLY_SECONDS, TimeUnit.SECONDS)
                    .thenCompose(latest -> latest == from && ownChanges.isEmpty()
                            ? completedFuture(null)
                            : logged(readChanges(from, ownChanges).orTimeout(READ_SECONDS, TimeUnit.SECONDS)));
            reading = read.handle((done, failure) -> sending.isDone() ? sendUnsent() : null);
        }
        return reading;
    }

    private CompletableFuture<Void> readChanges(long from, Map<Directive.Id, Long> ownChanges) {
        return log.changesFrom(from).thenCompose(changes -> {
            if (from == 0) {
                return startAfresh(from, changes, ownChanges);
            }
            if (changes.isEmpty() || changes.get(0).version() != from) {
                return log.changesFrom(0).thenCompose(all -> startAfresh(from, all, ownChanges));
            }
            follow(
                    from,
                    changes.get(changes.size() - 1).version(),
                    changes.subList(1, changes.size()),
                    ownChanges,
                    false);
            return completedFuture(null);
        });
    }

    private CompletableFuture<Void> startAfresh(long from, List<Change> wholeLog, Map<Directive.Id, Long> ownChanges) {
        long latest = wholeLog.isEmpty() ? 0 : wholeLog.get(wholeLog.size() - 1).version();
        if (wholeLog.size() < DirectiveLog.MAX_CHANGES) {
            follow(from, latest, wholeLog, ownChanges, true);
            return completedFuture(null);
        }
        // What changes during this read is also in the log, after the latest version.
        return log.all().thenAccept(inForce -> {
            Stream<Directive> removals = table.all().stream().map(known -> Directive.removing(known.id()));
            List<Change> changes = Stream.concat(removals, inForce.stream())
                    .map(directive -> new Change(latest, directive))
                    .toList();
            follow(from, latest, changes, ownChanges, false);
            table.refreshAll();
        });
    }

    /** The read began at version {@code from}, when {@code ownChanges} should all have been in the log. */
    private synchronized void follow(
            long from, long to, List<Change> changes, Map<Directive.Id, Long> ownChanges, boolean dataLost) {
        if (from != readVersion) {
            return; // a read that was given up has answered after all
        }
        Map<Directive.Id, Change> lastOfEach = new HashMap<>();
        changes.stream()
                .filter(change -> change.directive() != null)
                .forEach(change ->
                        lastOfEach.put(requireNonNull(change.directive()).id(), change));
        Stream<Directive> expected = dataLost
                ? table.all().stream()
                : ownChanges.keySet().stream().map(table::find).filter(Objects::nonNull);
        sendLater(expected.filter(known -> known.expiresAt() > now() && !lastOfEach.containsKey(known.id()))
                .toList());
        lastOfEach.forEach((id, change) -> {
            Directive directive = requireNonNull(change.directive());
            if (written.getOrDefault(id, 0L) < change.version() && !isOutlasted(directive)) {
                table.put(directive);
            }
        });
        written.entrySet()
                .removeIf(own -> own.getValue() <= to || own.getValue().equals(ownChanges.get(own.getKey())));
        readVersion = to;
    }

    /** Whether a block that is still to be sent lasts longer. An unsent override gives way instead, and is dropped. */
    private boolean isOutlasted(Directive directive) {
        Directive own = unsent.get(directive.id());
        if (own != null && own.quota() != null) {
            unsent.remove(own.id()); // an override that was to be restored, and has been written or cleared since
            return false;
        }
        return own != null && own.expiresAt() > directive.expiresAt();
    }

    private <T> CompletableFuture<T> logged(CompletableFuture<T> call) {
        return call.whenComplete((result, failure) -> {
            if (failure != null && !isDown.getAsBoolean() && failureLog.isDue()) {
                LOG.log(
                        Level.WARNING,
                        "Overrides and blocks could not be shared through Redis: " + Futures.unwrap(failure));
            }
        });
    }
}
