package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A hash table of short byte records, which takes little more memory than the records themselves. It is not thread-safe.
 *
 * <p>A record is a header of eight bytes and a body. The header holds a fingerprint, two flags and the body's length.
 * Records lie back to back, oldest first, in pages that are exactly as long as their content. The fingerprint's low bits
 * choose the page. The table grows and shrinks by one page at a time (linear hashing), so no call pays for a rehash.
 */
final class RecordTable {

    static final int FINGERPRINT_BITS = 52;
    static final int MAX_BODY_BYTES = 1023;

    private static final int HEADER_BYTES = Long.BYTES;
    private static final int LENGTH_BITS = 10;
    private static final int AVERAGE_PAGE_BYTES = 768;

    /** An array's header and padding, and its place in the list. */
    private static final int PAGE_OVERHEAD_BYTES = 16 + 4 + 8;

    private static final byte[] EMPTY = {};

    private final ArrayList<byte[]> pages = new ArrayList<>(List.of(EMPTY));
    private final LongConsumer onGrowth;
    private long recordBytes;
    private volatile int size;

    /** One record. Its body is a view of the page, which is never changed in place. */
    record Row(long fingerprint, int flags, ByteBuffer body) {}

    /** The listener is told of each change in {@link #bytes}. */
    RecordTable(LongConsumer onGrowth) {
        this.onGrowth = onGrowth;
    }

    int size() {
        return size;
    }

    int pages() {
        return pages.size();
    }

    long bytes() {
        return recordBytes + (long) (pages.size() - 1) * PAGE_OVERHEAD_BYTES;
    }

    void add(Row row) {
        int index = indexOf(row.fingerprint());
        byte[] page = pages.get(index);
        ByteBuffer grown = ByteBuffer.wrap(Arrays.copyOf(page, page.length + lengthOf(row)))
                .position(page.length);
        write(row, grown);
        replace(index, grown.array(), 1);
        if (recordBytes > (long) pages.size() * AVERAGE_PAGE_BYTES) {
            splitPage();
        }
    }

    /** Removes and returns the record with this fingerprint, if there is one. */
    @Nullable
    Row remove(long fingerprint) {
        int index = indexOf(fingerprint);
        byte[] page = pages.get(index);
        ByteBuffer in = ByteBuffer.wrap(page);
        for (int start = 0, end; start < page.length; start = end) {
            long header = in.getLong(start);
            end = start + HEADER_BYTES + bodyLengthOf(header);
            if (fingerprintOf(header) == fingerprint) {
                byte[] shrunk = Arrays.copyOf(page, page.length - (end - start));
                System.arraycopy(page, end, shrunk, start, page.length - end);
                replace(index, shrunk, -1);
                return rowAt(in, start);
            }
        }
        return null;
    }

    List<Row> rowsOf(int index) {
        List<Row> rows = new ArrayList<>();
        ByteBuffer in = ByteBuffer.wrap(pages.get(index));
        for (int start = 0; start < in.limit(); start += lengthOf(rows.get(rows.size() - 1))) {
            rows.add(rowAt(in, start));
        }
        return rows;
    }

    void removeIf(int index, Predicate<Row> test) {
        List<Row> rows = rowsOf(index);
        int before = rows.size();
        if (rows.removeIf(test)) {
            setRows(index, rows, rows.size() - before);
        }
    }

    /** Replaces a page's records with others that belong there. */
    void setRows(int index, List<Row> rows, int sizeChange) {
        int length = 0;
        for (Row row : rows) {
            length += lengthOf(row);
        }
        ByteBuffer out = ByteBuffer.allocate(length);
        rows.forEach(row -> write(row, out));
        replace(index, out.array(), sizeChange);
    }

    /** Merges the last page into another if the table has become sparse. */
    void shrink() {
        int last = pages.size() - 1;
        if (last == 0 || recordBytes > (long) last * AVERAGE_PAGE_BYTES / 2) {
            return;
        }
        int target = last - Integer.highestOneBit(last);
        byte[] moved = pages.remove(last);
        onGrowth.accept(-PAGE_OVERHEAD_BYTES);
        pages.set(
                target,
                ByteBuffer.allocate(pages.get(target).length + moved.length)
                        .put(pages.get(target))
                        .put(moved)
                        .array());
        if (Integer.bitCount(last) == 1) {
            pages.trimToSize();
        }
    }

    void clear() {
        onGrowth.accept(-bytes());
        pages.clear();
        pages.add(EMPTY);
        pages.trimToSize();
        recordBytes = 0;
        size = 0;
    }

    private void splitPage() {
        int added = pages.size();
        int source = added - Integer.highestOneBit(added);
        pages.add(EMPTY);
        onGrowth.accept(PAGE_OVERHEAD_BYTES);
        Map<Boolean, List<Row>> moves =
                rowsOf(source).stream().collect(Collectors.partitioningBy(row -> indexOf(row.fingerprint()) == added));
        setRows(source, requireNonNull(moves.get(false)), 0);
        setRows(added, requireNonNull(moves.get(true)), 0);
    }

    private int indexOf(long fingerprint) {
        int mask = 2 * Integer.highestOneBit(pages.size()) - 1;
        int index = (int) fingerprint & mask;
        return index < pages.size() ? index : index & (mask >> 1);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time, and metrics read the size
    private void replace(int index, byte[] page, int sizeChange) {
        int growth = page.length - pages.set(index, page).length;
        recordBytes += growth;
        onGrowth.accept(growth);
        size += sizeChange;
    }

    private static void write(Row row, ByteBuffer out) {
        ByteBuffer body = row.body();
        out.putLong((row.fingerprint() << (Long.SIZE - FINGERPRINT_BITS))
                | ((long) row.flags() << LENGTH_BITS)
                | body.limit());
        out.put(body.array(), body.arrayOffset(), body.limit());
    }

    private static Row rowAt(ByteBuffer page, int start) {
        long header = page.getLong(start);
        return new Row(
                fingerprintOf(header),
                (int) (header >> LENGTH_BITS) & 3,
                page.slice(start + HEADER_BYTES, bodyLengthOf(header)));
    }

    private static long fingerprintOf(long header) {
        return header >>> (Long.SIZE - FINGERPRINT_BITS);
    }

    private static int bodyLengthOf(long header) {
        return (int) header & MAX_BODY_BYTES;
    }

    private static int lengthOf(Row row) {
        return HEADER_BYTES + row.body().limit();
    }
}
