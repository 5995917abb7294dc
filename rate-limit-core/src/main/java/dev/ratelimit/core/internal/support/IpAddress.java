package dev.ratelimit.core.internal.support;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An IP address as 128 bits. IPv4 takes its IPv6-mapped form, so that both spellings are one address. */
public record IpAddress(long high, long low) {

    public static final int DEFAULT_IPV6_PREFIX = 56;

    private static final long IPV4_MAPPED = 0xffffL << 32;
    private static final long NAT64 = 0x0064_ff9b;
    private static final long TEREDO = 0x2001_0000;
    private static final long SIX_TO_FOUR = 0x2002;
    private static final int LONGEST_SPELLING = 100;
    private static final Pattern SPELLING = Pattern.compile("(\\d{1,3}(?:\\.\\d{1,3}){3})(?::\\d+)?"
            + "|\\[([\\p{XDigit}]*[:.][\\p{XDigit}:.]+)(?:%[^]]*)?](?::\\d+)?"
            + "|([\\p{XDigit}]*:[\\p{XDigit}:.]+)(?:%.*)?");

    private static final Pattern LONE_COLON_AT_AN_END = Pattern.compile("^:(?!:)|(?<!:):$");

    /** Reads an address with or without port, brackets and zone. Returns null for anything else. */
    public static @Nullable IpAddress parse(String text) {
        long v4 = dottedQuad(text);
        return v4 >= 0 ? v4(v4) : parseAnySpelling(text);
    }

    /** The commonest spelling, which is read on every request; or -1. */
    private static long dottedQuad(String text) {
        long address = 0;
        int part = -1;
        int dots = 0;
        for (int i = 0; i < text.length() && text.length() <= 15; i++) {
            char c = text.charAt(i);
            if (c >= '0' && c <= '9' && part < 256) {
                part = Math.max(part, 0) * 10 + c - '0';
            } else if (c == '.' && part >= 0 && part < 256) {
                address = (address << 8) | part;
                part = -1;
                dots++;
            } else {
                return -1;
            }
        }
        return dots == 3 && part >= 0 && part < 256 ? (address << 8) | part : -1;
    }

    private static @Nullable IpAddress parseAnySpelling(String text) {
        Matcher spelling = SPELLING.matcher(text);
        if (text.length() > LONGEST_SPELLING || !spelling.matches()) {
            return null;
        }
        String literal = spelling.group(spelling.start(1) >= 0 ? 1 : spelling.start(2) >= 0 ? 2 : 3);
        try {
            // In brackets the JDK takes the text as an IPv6 literal, and never looks it up.
            return of(InetAddress.getByName(literal.contains(":") ? "[" + literal + "]" : "[::ffff:" + literal + "]"));
        } catch (UnknownHostException notAnAddress) {
            return null;
        }
    }

    public static IpAddress of(InetAddress address) {
        ByteBuffer bytes = ByteBuffer.wrap(address.getAddress());
        return bytes.remaining() == 4 ? v4(bytes.getInt()) : new IpAddress(bytes.getLong(), bytes.getLong());
    }

    private boolean isV4() {
        return high == 0 && (low >>> 32 << 32) == IPV4_MAPPED;
    }

    /** This address with all but the first {@code bits} of its 128 cleared. */
    IpAddress network(int bits) {
        return new IpAddress(high & leadingOnes(bits), low & leadingOnes(bits - 64));
    }

    private static long leadingOnes(int count) {
        return count <= 0 ? 0 : -1L << (64 - Math.min(count, 64));
    }

    /** What is counted as one client: an IPv4 address, or an IPv6 network. */
    public String client(int ipv6Prefix) {
        IpAddress client = isV4() ? this : embeddedV4();
        return client != null ? client.toString() : network(ipv6Prefix).toV6String() + "/" + ipv6Prefix;
    }

    /** The IPv4 client inside a translated or tunnelled address, whose network says nothing about who it is. */
    private @Nullable IpAddress embeddedV4() {
        long first32 = high >>> 32;
        if (first32 == NAT64 && low >>> 32 == 0) {
            return v4(low);
        }
        if (first32 == TEREDO) {
            return v4(~low);
        }
        return high >>> 48 == SIX_TO_FOUR ? v4(high >>> 16) : null;
    }

    private static IpAddress v4(long last32) {
        return new IpAddress(0, IPV4_MAPPED | (last32 & 0xffff_ffffL));
    }

    @Override
    public String toString() {
        return isV4()
                ? (low >> 24 & 255) + "." + (low >> 16 & 255) + "." + (low >> 8 & 255) + "." + (low & 255)
                : toV6String();
    }

    /** The form of RFC 5952: the first of the longest runs of two or more zero groups becomes "::". */
    private String toV6String() {
        StringBuilder groups = new StringBuilder(":");
        for (int i = 0; i < 8; i++) {
            groups.append(Long.toHexString((i < 4 ? high : low) >>> (48 - i % 4 * 16) & 0xffff))
                    .append(':');
        }
        for (int zeros = 8; zeros >= 2; zeros--) {
            int start = groups.indexOf(":0".repeat(zeros) + ":");
            if (start >= 0) {
                groups.replace(start, start + 2 * zeros + 1, "::");
                break;
            }
        }
        return LONE_COLON_AT_AN_END.matcher(groups).replaceAll("");
    }
}
