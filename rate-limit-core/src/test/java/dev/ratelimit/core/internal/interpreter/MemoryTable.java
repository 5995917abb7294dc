package dev.ratelimit.core.internal.interpreter;

import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counters in a map. Each command reads its rows from their bytes and writes them back, as with a database. */
public final class MemoryTable {

    final Map<CounterId, byte[]> rows = new HashMap<>();
    private final Map<CounterId, Long> expiries = new HashMap<>();
    private final Map<Long, Interpreter> interpreters = new HashMap<>();

    public Reply run(long instance, Command command, long now) {
        return run(instance, command, 1, now);
    }

    public synchronized Reply run(long instance, Command command, int callers, long now) {
        Map<CounterId, CounterRow> read = new HashMap<>();
        List<CounterRow> ofSteps = command.steps().stream()
                .map(step -> read.computeIfAbsent(
                        CounterId.of(step),
                        id -> new CounterRow(rows.getOrDefault(id, new byte[0]), expiries.getOrDefault(id, 0L))))
                .toList();
        Reply reply = interpreters.computeIfAbsent(instance, Interpreter::new).run(command, callers, ofSteps, now);
        read.forEach((id, row) -> {
            if (row.isChanged()) {
                rows.put(id, row.write(instance, reply.sequence(), now));
                expiries.put(id, row.expiresAt(now));
            }
        });
        return reply;
    }

    public synchronized void clear() {
        rows.clear();
        expiries.clear();
    }
}
