package dev.ratelimit.core.internal.support;

import java.nio.ByteBuffer;

/** Writes numbers in as few bytes as their size needs, at seven bits to the byte. */
public final class Varints {

    private Varints() {}

    public static void write(ByteBuffer out, long unsigned) {
        long rest = unsigned;
        for (; rest >>> 7 != 0; rest >>>= 7) {
            out.put((byte) (rest | 0x80));
        }
        out.put((byte) rest);
    }

    public static long read(ByteBuffer in) {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            value |= (next & 0x7fL) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }

    /** Maps a number of either sign to an unsigned one that is small if the number is near zero. */
    public static long toUnsigned(long signed) {
        return (signed << 1) ^ (signed >> 63);
    }

    public static long toSigned(long unsigned) {
        return (unsigned >>> 1) ^ -(unsigned & 1);
    }
}
