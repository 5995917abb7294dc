package dev.ratelimit.core.internal.directive;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.internal.directive.Directive.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SharedDirectivesTest {

    private final List<Directive> sent = new ArrayList<>();
    private long now = 1;
    private boolean down = true;

    @Test
    void blocksThatExpireDuringAnOutageAreNotKept() {
        SharedDirectives directives =
                new SharedDirectives(new DirectiveTable(() -> now), new RecordingLog(), () -> down);
        Directive lasting = Directive.of(Kind.BLOCK, "api", "lasting", 1000);
        Directive refresh = Directive.of(Kind.REFRESH, "api", "customer", 0);
        directives.announce(lasting);
        directives.announce(Directive.of(Kind.BLOCK, "api", "brief", 10));
        directives.announce(refresh);

        now = 10;
        directives.sweep();
        down = false;
        directives.sendUnsent().join();

        assertThat(directives.table().all()).containsExactly(lasting);
        assertThat(sent).containsExactly(lasting, refresh);
    }

    private final class RecordingLog implements DirectiveLog {

        @Override
        public CompletableFuture<List<Long>> write(List<Directive> directives, boolean restoring, long deadline) {
            sent.addAll(directives);
            return completedFuture(Collections.nCopies(directives.size(), UNCHANGED));
        }

        @Override
        public CompletableFuture<Long> latest() {
            return completedFuture(0L);
        }

        @Override
        public CompletableFuture<List<Change>> changesFrom(long version) {
            return completedFuture(List.of());
        }

        @Override
        public CompletableFuture<List<Directive>> all() {
            return completedFuture(List.of());
        }
    }
}
