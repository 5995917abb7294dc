package dev.ratelimit.benchmarks;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.util.stream.LongStream;

/** What all threads of a JVM have used. */
record JvmUsage(long cpuNanos, long allocatedBytes) implements Serializable {
    static JvmUsage now() {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        return new JvmUsage(
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime(),
                LongStream.of(threads.getThreadAllocatedBytes(threads.getAllThreadIds()))
                        .sum());
    }

    JvmUsage since(JvmUsage earlier) {
        return new JvmUsage(cpuNanos - earlier.cpuNanos, allocatedBytes - earlier.allocatedBytes);
    }
}
