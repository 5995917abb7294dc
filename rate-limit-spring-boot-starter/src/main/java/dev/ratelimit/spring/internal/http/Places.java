package dev.ratelimit.spring.internal.http;

import dev.ratelimit.core.internal.shedding.Place;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.List;

/** The places that one request has taken in load shedders. Only the first end of each counts. */
public record Places(List<Taken> all) {

    static final Places NONE = new Places(List.of());

    Places with(String entry, Place place) {
        return new Places(Lists.concat(all, List.of(new Taken(entry, place))));
    }

    public boolean isEmpty() {
        return all.isEmpty();
    }

    /** Whether an entry has let the request in, even if it has given that place up since. */
    public boolean admittedBy(String entry) {
        return !isEmpty()
                && Lists.any(
                        all,
                        taken -> taken.entry.equals(entry)
                                && taken.place.admitted().getNow(false));
    }

    /** The request has done its work, or has started a stream. */
    public void finish() {
        all.forEach(taken -> taken.place.finish());
    }

    /** The request is refused, delayed or cancelled. */
    public void leave() {
        all.forEach(taken -> taken.place.leave());
    }

    /** The request goes on without one of the server's threads. */
    public void detach() {
        all.forEach(taken -> taken.place.detach());
    }

    record Taken(String entry, Place place) {}
}
