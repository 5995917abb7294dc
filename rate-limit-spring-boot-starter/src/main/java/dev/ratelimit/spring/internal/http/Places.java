package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.shedding.Place;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The places that one request has taken in load shedders, as an immutable chain. Only the first end of each place counts. */
public final class Places {

    static final Places NONE = new Places("", null, null);

    private final String entry;
    private final @Nullable Place last;
    private final @Nullable Places earlier;

    private Places(String entry, @Nullable Place last, @Nullable Places earlier) {
        this.entry = entry;
        this.last = last;
        this.earlier = earlier;
    }

    Places with(String entry, Place place) {
        return new Places(entry, place, this);
    }

    public boolean isEmpty() {
        return last == null;
    }

    /** Whether an entry has let the request in, even if it has given that place up since. */
    public boolean admittedBy(String name) {
        return last != null
                && ((entry.equals(name) && last.admitted().getNow(false))
                        || requireNonNull(earlier).admittedBy(name));
    }

    /** The request has done its work, or has started a stream. */
    public void finish() {
        forEach(Place::finish);
    }

    /** As {@link #finish()}, but a server error is no work done. */
    public void finish(int status) {
        forEach(status >= 500 ? Place::fail : Place::finish);
    }

    /** The request is cancelled. */
    void fail() {
        forEach(Place::fail);
    }

    /** The request is refused or delayed. */
    public void leave() {
        forEach(Place::leave);
    }

    /** The request goes on without one of the server's threads. */
    public void detach() {
        forEach(Place::detach);
    }

    private void forEach(Consumer<Place> action) {
        for (Places places = this; places.last != null; places = requireNonNull(places.earlier)) {
            action.accept(places.last);
        }
    }
}
