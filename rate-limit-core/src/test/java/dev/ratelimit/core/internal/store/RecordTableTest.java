package dev.ratelimit.core.internal.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class RecordTableTest {

    private final Random random = new Random(1);
    private final AtomicLong reportedBytes = new AtomicLong();
    private final RecordTable table = new RecordTable(reportedBytes::addAndGet);
    private final Map<Long, ByteBuffer> expected = new HashMap<>();
    private final ByteBuffer buffer = ByteBuffer.allocate(RecordTable.MAX_BODY_BYTES);

    @Test
    void holdsWhatAMapWouldWhileItGrowsAndShrinks() {
        long[] fingerprints =
                random.longs(2000, 0, 1L << RecordTable.FINGERPRINT_BITS).toArray();
        for (int step = 0; step < 40_000; step++) {
            long fingerprint = fingerprints[random.nextInt(fingerprints.length)];
            assertThat(table.remove(fingerprint, buffer) ? buffer : null).isEqualTo(expected.remove(fingerprint));
            boolean grows = step / 10_000 % 2 == 0;
            if (grows) {
                add(fingerprint, random.nextInt(step % 50 == 0 ? RecordTable.MAX_BODY_BYTES + 1 : 20));
            }
            if (step % 10 == 0) {
                table.trim(random.nextInt(table.pages()));
                table.removeIf(
                        random.nextInt(table.pages()),
                        row -> random.nextInt(20) == 0 && row.body().equals(expected.remove(row.fingerprint())));
                table.shrink();
            }
            assertThat(table.size()).isEqualTo(expected.size());
            assertThat(reportedBytes).hasValue(table.bytes());
        }
        assertThat(table.pages()).isOne();
    }

    @Test
    void aPageKeepsTheRoomOfARemovedRecordUntilItIsTrimmed() {
        add(1, 30);
        long one = table.bytes();
        add(2, 30);
        long two = table.bytes();

        table.remove(1, buffer);
        assertThat(table.bytes()).isEqualTo(two);
        add(1, 30);
        assertThat(table.bytes()).isEqualTo(two);

        table.remove(1, buffer);
        table.trim(0);
        assertThat(table.bytes()).isEqualTo(one);
    }

    private void add(long fingerprint, int length) {
        byte[] body = new byte[length];
        random.nextBytes(body);
        expected.put(fingerprint, ByteBuffer.wrap(body));
        table.add(new RecordTable.Row(fingerprint, random.nextInt(4), ByteBuffer.wrap(body)));
    }
}
