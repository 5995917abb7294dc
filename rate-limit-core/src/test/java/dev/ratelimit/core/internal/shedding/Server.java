package dev.ratelimit.core.internal.shedding;

import dev.ratelimit.core.internal.shedding.Bottleneck.Kind;
import java.util.SplittableRandom;

/** A server for the simulation and the benchmark. Most requests cost {@code usual} seconds, and the given share of them {@code slow}. */
public record Server(Kind kind, int workers, double usual, double slow, double slowShare, int threads) {

    public static Server pool(int workers, double seconds) {
        return new Server(Kind.POOL, workers, seconds, 0, 0, LoadShedder.UNLIMITED_THREADS);
    }

    public static Server cpu(int cores, double seconds) {
        return new Server(Kind.CPU, cores, seconds, 0, 0, LoadShedder.UNLIMITED_THREADS);
    }

    public Server mixedWith(double share, double seconds) {
        return new Server(kind, workers, usual, seconds, share, threads);
    }

    public Server onThreads(int threads) {
        return new Server(kind, workers, usual, slow, slowShare, threads);
    }

    public boolean isCpuBound() {
        return kind == Kind.CPU;
    }

    public double capacity() {
        return Math.min(workers, threads) / (usual * (1 - slowShare) + slow * slowShare);
    }

    public double cost(SplittableRandom random) {
        return (random.nextDouble() < slowShare ? slow : usual) * random.nextDouble(0.8, 1.2);
    }

    @Override
    public String toString() {
        return "%s of %d, %.0f ms%s%s, %.0f/s"
                .formatted(
                        kind,
                        workers,
                        usual * 1000,
                        slowShare > 0 ? " and %.0f ms".formatted(slow * 1000) : "",
                        threads < LoadShedder.UNLIMITED_THREADS ? ", " + threads + " threads" : "",
                        capacity());
    }
}
