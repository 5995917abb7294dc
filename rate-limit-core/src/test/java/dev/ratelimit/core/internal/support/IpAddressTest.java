package dev.ratelimit.core.internal.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Keys;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class IpAddressTest {

    @ParameterizedTest
    @CsvSource({
        "203.0.113.7, ip:203.0.113.7",
        "203.0.113.7:5001, ip:203.0.113.7",
        "203.000.113.007, ip:203.0.113.7",
        "::ffff:203.0.113.7, ip:203.0.113.7",
        "[::FFFF:cb00:7107]:443, ip:203.0.113.7",
        "2001:0DB8:0000:AB12:0:0:0:1, ip:2001:db8:0:ab00::/56",
        "[2001:db8:0:abff::2]:443, ip:2001:db8:0:ab00::/56",
        "fe80::1%no-such-interface, ip:fe80::/56",
        "[fe80::1%25eth0]:80, ip:fe80::/56",
        "0:0:0:0:0:0:0:1, ip:::/56",
        "64:ff9b::192.0.2.1, ip:192.0.2.1",
        "64:ff9b:1::c633:6402, ip:198.51.100.2",
        "2002:c000:201:ab00::1, ip:192.0.2.1",
        "2001:0:4136:e378:8000:63bf:3fff:fdd2, ip:192.0.2.45",
        "2001:db8:0:ab00::/56, ip:2001:db8:0:ab00::/56"
    })
    void everySpellingIsOneClient(String spelling, String key) {
        assertThat(Keys.ip(spelling)).isEqualTo(key);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "unknown",
                "localhost",
                "cafe",
                "cafe.de",
                "[cafe.de]",
                "1.2.3",
                "256.1.1.1",
                "1::2::3",
                "[::1",
                ":"
            })
    void anythingElseIsNoAddress(String text) {
        assertThat(IpAddress.parse(text)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"::", "::1", "1::", "1:0:0:2::3", "1::2:0:0:3:4", "1:0:2:3:4:5:6:7", "10::20:0"})
    void printsTheCanonicalForm(String canonical) {
        assertThat(IpAddress.parse(canonical)).hasToString(canonical);
    }

    @Test
    void randomAddressesAgreeWithTheJdkInEverySpelling() throws UnknownHostException {
        Random random = new Random(1);
        for (int i = 0; i < 5000; i++) {
            byte[] bytes = new byte[random.nextBoolean() ? 4 : 16];
            for (int set = random.nextInt(bytes.length); set > 0; set--) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(256);
            }
            InetAddress expected = InetAddress.getByAddress(bytes);
            String plain = expected.getHostAddress();
            IpAddress address = IpAddress.parse(plain);
            assertThat(InetAddress.getByName(address.toString())).isEqualTo(expected);
            List<String> spellings = bytes.length == 4
                    ? List.of(plain + ":" + i, "::ffff:" + plain, "[::ffff:" + plain + "]:1")
                    : List.of(plain.toUpperCase(Locale.ROOT), "[" + address + "]:" + i, address + "%eth0");
            assertThat(spellings).map(IpAddress::parse).containsOnly(address);

            int bits = random.nextInt(bytes.length * 8);
            IpRange range = IpRange.parse(plain + "/" + bits);
            int flipped = random.nextInt(bytes.length * 8);
            bytes[flipped / 8] ^= (byte) (0x80 >> (flipped % 8));
            IpAddress neighbour =
                    IpAddress.parse(InetAddress.getByAddress(bytes).getHostAddress());
            assertThat(range.contains(neighbour)).isEqualTo(flipped >= bits);
        }
    }

    @Test
    void randomTextNeverFailsAndWhatParsesRoundTrips() {
        Random random = new Random(2);
        String alphabet = "0011f::..[]%/ x";
        int parsed = 0;
        for (int i = 0; i < 100_000; i++) {
            String text = random.ints(random.nextInt(12), 0, alphabet.length())
                    .mapToObj(index -> alphabet.substring(index, index + 1))
                    .collect(Collectors.joining());
            IpAddress address = IpAddress.parse(text);
            if (address != null) {
                parsed++;
                assertThat(IpAddress.parse(address.toString())).isEqualTo(address);
            }
        }
        assertThat(parsed).isPositive();
    }
}
