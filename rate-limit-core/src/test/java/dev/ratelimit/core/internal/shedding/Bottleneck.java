package dev.ratelimit.core.internal.shedding;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** What a simulated server's requests compete for. */
interface Bottleneck {

    void work(double seconds, Runnable done);

    void resize(int workers);

    default double cpuLoad() {
        return 0;
    }

    enum Kind {
        POOL,
        CPU;

        Bottleneck create(Events events, int workers) {
            return this == POOL ? new Pool(events, workers) : new Cpu(events, workers);
        }
    }

    /** Each request has a worker to itself, and the others queue. */
    final class Pool implements Bottleneck {
        private final Events events;
        private final Queue<Runnable> queue = new ArrayDeque<>();
        private int workers;
        private int busy;
        private boolean starting;

        Pool(Events events, int workers) {
            this.events = events;
            this.workers = workers;
        }

        @Override
        public void work(double seconds, Runnable done) {
            acquire(() -> events.after(seconds, () -> {
                release();
                done.run();
            }));
        }

        @Override
        public void resize(int workers) {
            this.workers = workers;
            start();
        }

        void acquire(Runnable then) {
            queue.add(then);
            start();
        }

        void release() {
            busy--;
            start();
        }

        private void start() {
            if (!starting) {
                starting = true;
                while (busy < workers && !queue.isEmpty()) {
                    busy++;
                    queue.remove().run();
                }
                starting = false;
            }
        }
    }

    /** All requests run at once, and share the cores. */
    final class Cpu implements Bottleneck {
        private final Events events;
        private final PriorityQueue<Job> jobs = new PriorityQueue<>(Comparator.comparingDouble(Job::endsAt));
        private int cores;
        private double updated;
        private long plan;

        /** The CPU time that a request would have had by now, if it had been running from the start. */
        private double progress;

        private record Job(double endsAt, Runnable done) {}

        Cpu(Events events, int cores) {
            this.events = events;
            this.cores = cores;
        }

        @Override
        public void work(double seconds, Runnable done) {
            change(() -> jobs.add(new Job(progress + seconds, done)));
        }

        @Override
        public void resize(int cores) {
            change(() -> this.cores = cores);
        }

        @Override
        public double cpuLoad() {
            return Math.min(1, (double) jobs.size() / cores);
        }

        private void change(Runnable change) {
            progress += (events.now - updated) * speed();
            updated = events.now;
            change.run();
            long current = ++plan;
            if (!jobs.isEmpty()) {
                events.after(Math.max(0, jobs.element().endsAt - progress) / speed(), () -> {
                    if (plan == current) {
                        Job job = jobs.element();
                        change(jobs::remove);
                        job.done.run();
                    }
                });
            }
        }

        private double speed() {
            return Math.min(1, (double) cores / Math.max(1, jobs.size()));
        }
    }
}
