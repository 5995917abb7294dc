package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A hash table of short byte records, which takes little more memory than the records themselves. It is not thread-safe.
 *
 * <p>A record is a header of eight bytes and a body. The header holds a fingerprint, two flags and the body's length.
 * Records lie back to back, oldest first, in pages that grow only as far as they must. The fingerprint's low bits choose the
 * page. The table grows and shrinks by one page at a time (linear hashing), so no call pays for a rehash.
 *
 * <p>A record that is removed is likely to come back, and to the same page. So the page keeps the room until it is
 * trimmed. Otherwise each request of a compact client would copy two pages. A page's last two bytes say where its records end.
 */
final class RecordTable {

    static final int FINGERPRINT_BITS = 52;
    static final int MAX_BODY_BYTES = 1023;

    private static final int HEADER_BYTES = Long.BYTES;
    private static final int LENGTH_BITS = 10;
    private static final int AVERAGE_PAGE_BYTES = 768;

    /** An array's header, and its place in the list. */
    private static final int PAGE_OVERHEAD_BYTES = 16 + 8;

    private static final byte[] EMPTY = {};
    private static final VarHandle END = MethodHandles.byteArrayViewVarHandle(char[].class, ByteOrder.nativeOrder());
    private static final VarHandle HEADER = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

    private final ArrayList<byte[]> pages = new ArrayList<>(List.of(EMPTY));
    private final LongConsumer onGrowth;
    private long pageBytes;
    private volatile int size;

    /** One record. Its body is a view of the page, and so holds only until the page changes. */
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
        return pageBytes + (long) (pages.size() - 1) * PAGE_OVERHEAD_BYTES;
    }

    void add(Row row) {
        int index = indexOf(row.fingerprint());
        int end = endOf(pages.get(index));
        if (pageLengthFor(end + lengthOf(row)) > pages.get(index).length) {
            resize(index, end + lengthOf(row));
        }
        write(row, pages.get(index), end);
        addToSize(1);
        if (pageBytes > (long) pages.size() * AVERAGE_PAGE_BYTES) {
            splitPage();
        }
    }

    /** Removes the record with this fingerprint and copies its body to the buffer. Returns false if there is none. */
    boolean remove(long fingerprint, ByteBuffer body) {
        byte[] page = pages.get(indexOf(fingerprint));
        for (int start = 0, end = endOf(page); start < end; start += lengthAt(page, start)) {
            if (fingerprintOf(headerAt(page, start)) == fingerprint) {
                int length = lengthAt(page, start);
                body.clear()
                        .put(page, start + HEADER_BYTES, length - HEADER_BYTES)
                        .flip();
                System.arraycopy(page, start + length, page, start, end - start - length);
                setEnd(page, end - length);
                addToSize(-1);
                return true;
            }
        }
        return false;
    }

    List<Row> rowsOf(int index) {
        List<Row> rows = new ArrayList<>();
        byte[] page = pages.get(index);
        for (int start = 0, end = endOf(page); start < end; start += lengthAt(page, start)) {
            rows.add(rowAt(page, start));
        }
        return rows;
    }

    /** Removes some records of a page, and trims it. */
    void removeIf(int index, Predicate<Row> test) {
        byte[] page = pages.get(index);
        int kept = 0;
        for (int start = 0, end = endOf(page), length; start < end; start += length) {
            length = lengthAt(page, start);
            if (test.test(rowAt(page, start))) {
                addToSize(-1);
            } else {
                System.arraycopy(page, start, page, kept, length);
                kept += length;
            }
        }
        resize(index, kept);
    }

    /** Gives back the room that a page has kept. */
    void trim(int index) {
        resize(index, endOf(pages.get(index)));
    }

    /** Writes a page anew. The table as a whole must keep its number of records. */
    void setRows(int index, List<Row> rows) {
        byte[] page = new byte
                [pageLengthFor(rows.stream().mapToInt(RecordTable::lengthOf).sum())];
        int end = 0;
        for (Row row : rows) {
            write(row, page, end);
            end += lengthOf(row);
        }
        replace(index, page);
    }

    /** Merges the last page into another if the table has become sparse. */
    void shrink() {
        int last = pages.size() - 1;
        if (last == 0 || pageBytes > (long) last * AVERAGE_PAGE_BYTES / 2) {
            return;
        }
        int target = last - Integer.highestOneBit(last);
        List<Row> merged = rowsOf(target);
        merged.addAll(rowsOf(last));
        setRows(target, merged);
        replace(last, EMPTY);
        pages.remove(last);
        onGrowth.accept(-PAGE_OVERHEAD_BYTES);
        if (Integer.bitCount(last) == 1) {
            pages.trimToSize();
        }
    }

    void clear() {
        onGrowth.accept(-bytes());
        pages.clear();
        pages.add(EMPTY);
        pages.trimToSize();
        pageBytes = 0;
        size = 0;
    }

    private void splitPage() {
        int added = pages.size();
        int source = added - Integer.highestOneBit(added);
        pages.add(EMPTY);
        onGrowth.accept(PAGE_OVERHEAD_BYTES);
        Map<Boolean, List<Row>> moves =
                rowsOf(source).stream().collect(Collectors.partitioningBy(row -> indexOf(row.fingerprint()) == added));
        setRows(source, requireNonNull(moves.get(false)));
        setRows(added, requireNonNull(moves.get(true)));
    }

    private int indexOf(long fingerprint) {
        int mask = 2 * Integer.highestOneBit(pages.size()) - 1;
        int index = (int) fingerprint & mask;
        return index < pages.size() ? index : index & (mask >> 1);
    }

    /** Makes a page just long enough for records that end here. */
    private void resize(int index, int end) {
        if (pageLengthFor(end) != pages.get(index).length) {
            replace(index, Arrays.copyOf(pages.get(index), pageLengthFor(end)));
        }
        setEnd(pages.get(index), end);
    }

    /** It is a multiple of eight, to which the JVM would pad the array in any case. */
    private static int pageLengthFor(int end) {
        return end == 0 ? 0 : (end + Character.BYTES + 7) & -8;
    }

    private void replace(int index, byte[] page) {
        int growth = page.length - pages.set(index, page).length;
        pageBytes += growth;
        onGrowth.accept(growth);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time, and metrics read the size
    private void addToSize(int change) {
        size += change;
    }

    private static void write(Row row, byte[] page, int start) {
        ByteBuffer body = row.body();
        long header = (row.fingerprint() << (Long.SIZE - FINGERPRINT_BITS))
                | ((long) row.flags() << LENGTH_BITS)
                | body.limit();
        HEADER.set(page, start, header);
        body.get(0, page, start + HEADER_BYTES, body.limit());
        setEnd(page, start + lengthOf(row));
    }

    private static Row rowAt(byte[] page, int start) {
        long header = headerAt(page, start);
        return new Row(
                fingerprintOf(header),
                (int) (header >> LENGTH_BITS) & 3,
                ByteBuffer.wrap(page).slice(start + HEADER_BYTES, bodyLengthOf(header)));
    }

    private static int endOf(byte[] page) {
        return page.length == 0 ? 0 : (char) END.get(page, page.length - Character.BYTES);
    }

    private static void setEnd(byte[] page, int end) {
        if (page.length > 0) {
            END.set(page, page.length - Character.BYTES, (char) end);
        }
    }

    private static int lengthAt(byte[] page, int start) {
        return HEADER_BYTES + bodyLengthOf(headerAt(page, start));
    }

    private static long headerAt(byte[] page, int start) {
        return (long) HEADER.get(page, start);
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
