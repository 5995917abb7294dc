package dev.ratelimit.spring.internal.refusal;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds the keys that were counted most in about the last ten minutes, in a fixed memory.
 *
 * <p>A key belongs to one of a fixed number of small groups. If its group is full, it takes one off the lowest count
 * there, and gets that place once the count reaches 0. So rare keys only push each other out, and a count is never too high.
 */
final class HeavyHitters {

    private static final int GROUP_BITS = 10;
    private static final int GROUP_SIZE = 4;
    private static final long SLICE_MICROS = 120_000_000;

    /** The current slice of time, and the ten minutes before it. */
    private static final int SLICES = 6;

    private final List<List<Count>> groups =
            Stream.<List<Count>>generate(ArrayList::new).limit(1 << GROUP_BITS).toList();

    void add(String key, long now) {
        long slice = now / SLICE_MICROS;
        List<Count> group = groups.get((key.hashCode() * 0x9E3779B9) >>> (Integer.SIZE - GROUP_BITS));
        synchronized (group) {
            Count lowest = null;
            for (Count count : group) {
                count.moveTo(slice);
                if (count.key.equals(key)) {
                    count.add();
                    return;
                }
                lowest = lowest == null || count.total < lowest.total ? count : lowest;
            }
            if (lowest != null && group.size() == GROUP_SIZE && lowest.subtractToZero()) {
                group.remove(lowest);
            }
            if (group.size() < GROUP_SIZE) {
                group.add(new Count(key, slice));
            }
        }
    }

    List<Map.Entry<String, Long>> top(int most, long now) {
        List<Map.Entry<String, Long>> all = new ArrayList<>();
        for (List<Count> group : groups) {
            synchronized (group) {
                group.forEach(count -> count.moveTo(now / SLICE_MICROS));
                group.stream()
                        .filter(count -> count.total > 0)
                        .forEach(count -> all.add(Map.entry(count.key, count.total)));
            }
        }
        return all.stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(most)
                .toList();
    }

    private static final class Count {

        final String key;
        long total;
        private final long[] bySlice = new long[SLICES];
        private long slice;

        Count(String key, long slice) {
            this.key = key;
            this.slice = slice;
            add();
        }

        void add() {
            bySlice[indexOf(slice)]++;
            total++;
        }

        /** Takes one off the oldest part, and tells whether nothing is left. */
        boolean subtractToZero() {
            for (long old = slice - SLICES + 1; old <= slice; old++) {
                if (bySlice[indexOf(old)] > 0) {
                    bySlice[indexOf(old)]--;
                    total--;
                    break;
                }
            }
            return total == 0;
        }

        void moveTo(long now) {
            for (slice = Math.max(slice, now - SLICES); slice < now; slice++) {
                total -= bySlice[indexOf(slice + 1)];
                bySlice[indexOf(slice + 1)] = 0;
            }
        }

        private static int indexOf(long slice) {
            return Math.floorMod(slice, SLICES);
        }
    }
}
