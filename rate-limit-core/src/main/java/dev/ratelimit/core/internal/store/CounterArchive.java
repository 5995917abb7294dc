package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.algorithm.CompactFormat;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The counters of one policy that did not fit in its cache, each in about a tenth of the space. A counter is kept with its
 * real usage, under a 52-bit fingerprint of its key. Among a million counters, a new key matches another's fingerprint
 * less than once in a billion times. The {@link CounterCacheManager}'s lock guards the archive.
 */
final class CounterArchive {

    private static final int REFUSED = 1;
    private static final int UNREPORTED = 2;

    /** The quarter that has used least is forgotten out of at least this many counters. */
    private static final int SAMPLE_SIZE = 16;

    private static final double NEARLY_ALL = 0.9;
    private static final int WORTH_AT_LIMIT = 2;

    /** Clients at their limit are safe while they are fewer than this share. The rest is for newcomers to be counted in. */
    private static final double SAFE_SHARE = 0.75;

    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    /** It is secret, so that nobody can choose a key with a victim's fingerprint. */
    private static final long SEED = new SecureRandom().nextLong();

    /** Whether a counter with usage has been forgotten, so that an unknown key may have used something. */
    volatile boolean hasForgotten;

    private final RecordTable table;
    private @Nullable CompactFormat format;
    private @Nullable ByteBuffer buffer;
    private int nextPageToThin;

    /** A running average over the samples, since a single one may be full of such clients by chance. */
    private double shareAtLimit;

    /** A counter as it comes out of the archive. */
    record Restored(CounterState state, ByteBuffer unreported) {}

    CounterArchive(MemoryBudget budget) {
        table = new RecordTable(growth -> budget.archivedBytes += growth);
    }

    int size() {
        return table.size();
    }

    int pages() {
        return table.pages();
    }

    long bytes() {
        return table.bytes();
    }

    void add(String key, CounterEntry locked) {
        if (format == null) {
            format = CompactFormat.suiting(locked.state);
            buffer = ByteBuffer.allocate(RecordTable.MAX_BODY_BYTES);
        }
        ByteBuffer body = requireNonNull(buffer).clear();
        format.write(locked.state, body);
        int stateBytes = body.position();
        locked.writeUnreported(body);
        int flags = (locked.refused ? REFUSED : 0) | (body.position() > stateBytes ? UNREPORTED : 0);
        table.add(new RecordTable.Row(fingerprintOf(key), flags, body.flip()));
    }

    /** The result's buffer holds only until the archive is used again. */
    @Nullable
    Restored remove(String key) {
        if (table.size() == 0) {
            return null;
        }
        ByteBuffer body = requireNonNull(buffer);
        return table.remove(fingerprintOf(key), body)
                ? new Restored(requireNonNull(format).read(body), body)
                : null;
    }

    /** Forgets the counters that are least worth keeping in the next few pages, and returns how many had usage left. */
    int forgetSome(Limit base, long now) {
        List<Candidate> sample = new ArrayList<>();
        List<Integer> visited = new ArrayList<>();
        while (visited.size() < table.pages() && sample.size() < SAMPLE_SIZE) {
            nextPageToThin = (nextPageToThin + 1) % table.pages();
            visited.add(nextPageToThin);
            table.rowsOf(nextPageToThin)
                    .forEach(row -> sample.add(new Candidate(row.fingerprint(), worthOf(row, base, now))));
        }
        sample.sort(Comparator.comparingDouble(Candidate::worth)); // stable, so the oldest go first among equals
        int belowLimit = (int) sample.stream()
                .filter(candidate -> candidate.worth() < WORTH_AT_LIMIT)
                .count();
        shareAtLimit += ((double) (sample.size() - belowLimit) / Math.max(1, sample.size()) - shareAtLimit) / 64;
        int quarter = (sample.size() + 3) / 4;
        int withUsage = 0;
        for (Candidate candidate :
                sample.subList(0, shareAtLimit < SAFE_SHARE ? Math.min(quarter, belowLimit) : quarter)) {
            table.remove(candidate.fingerprint(), requireNonNull(buffer));
            withUsage += candidate.worth() < 0 ? 0 : 1;
        }
        visited.forEach(table::trim);
        table.shrink();
        if (withUsage > 0) {
            hasForgotten = true;
        }
        return withUsage;
    }

    /**
     * Clients at their limit come first, then usage that the backend lacks. Within those, it is the usage, doubled by a
     * refusal.
     */
    private double worthOf(RecordTable.Row row, Limit base, long now) {
        CounterState state = stateOf(row);
        double used = state.usedFraction(now) * ((row.flags() & REFUSED) != 0 ? 2 : 1);
        if (used == 0 && state.replenishedAt(base) <= now) {
            return -1;
        }
        return used / (1 + used) + (used > NEARLY_ALL ? WORTH_AT_LIMIT : 0) + ((row.flags() & UNREPORTED) != 0 ? 1 : 0);
    }

    /** Drops the replenished counters of one page. Sweep the pages from the last to the first, since the last may go. */
    void sweep(int page, Limit base, long now) {
        table.removeIf(page, row -> stateOf(row).replenishedAt(base) <= now);
        table.shrink();
        if (table.size() == 0 && format != null) {
            clear();
        }
    }

    /** Offers each counter of a page that has unreported usage. If the taker returns true, only the state stays here. */
    void takeUnreported(int page, Predicate<Restored> taker) {
        List<RecordTable.Row> rows = table.rowsOf(page);
        boolean changed = false;
        for (int i = 0; i < rows.size(); i++) {
            RecordTable.Row row = rows.get(i);
            if ((row.flags() & UNREPORTED) != 0) {
                CounterState state = stateOf(row);
                ByteBuffer stateOnly = row.body().slice(0, row.body().position());
                if (taker.test(new Restored(state, row.body()))) {
                    rows.set(i, new RecordTable.Row(row.fingerprint(), row.flags() & ~UNREPORTED, stateOnly));
                    changed = true;
                }
            }
        }
        if (changed) {
            table.setRows(page, rows);
        }
    }

    void clear() {
        table.clear();
        format = null;
        hasForgotten = false;
    }

    private CounterState stateOf(RecordTable.Row row) {
        return requireNonNull(format).read(row.body());
    }

    private static long fingerprintOf(String key) {
        long hash = SEED;
        for (int i = 0; i < key.length(); i++) {
            hash = (hash ^ key.charAt(i)) * GOLDEN_RATIO;
            hash ^= hash >>> 29;
        }
        return (hash * GOLDEN_RATIO) >>> (Long.SIZE - RecordTable.FINGERPRINT_BITS);
    }

    private record Candidate(long fingerprint, double worth) {}
}
