package dev.ratelimit.benchmarks;

import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.util.Assert;

/**
 * HTTP load from many clients, which have the addresses of the first {@link Contender#key keys}.
 *
 * @param refused whether every request is meant to be refused, rather than none
 */
record Wrk(URI url, int clients, boolean refused) {
    static final int CONNECTIONS = 64;

    private static final Pattern RESULT = Pattern.compile("result (\\d+) (\\d+) (\\d+) (\\d+) 0");

    Sample run(Worker server, int connections, double seconds) {
        JvmUsage before = server.call(JvmUsage::now);
        String output = Processes.output(
                "wrk",
                "-t1",
                "-c" + connections,
                "-d" + (int) Math.ceil(seconds),
                "-sbenchmarks/clients.lua",
                url.toString(),
                Integer.toString(clients));
        Matcher result = RESULT.matcher(output);
        Assert.state(result.find(), output);
        long requests = Long.parseLong(result.group(1));
        Assert.state(Long.parseLong(result.group(4)) == (refused ? requests : 0), output);
        return new Sample(
                requests,
                Long.parseLong(result.group(2)) / 1e6,
                Long.parseLong(result.group(3)) / 1e3,
                server.call(JvmUsage::now).since(before));
    }
}
