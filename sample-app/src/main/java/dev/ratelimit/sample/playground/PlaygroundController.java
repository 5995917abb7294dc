package dev.ratelimit.sample.playground;

import dev.ratelimit.core.Algorithm;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class PlaygroundController {

    private static final int LARGEST = 30;

    /** The algorithms that have a timeline, in the order of the page. */
    private static final List<Algorithm> ALGORITHMS = List.of(
            Algorithm.FIXED_WINDOW,
            Algorithm.SLIDING_WINDOW_LOG,
            Algorithm.SLIDING_WINDOW_COUNTER,
            Algorithm.TOKEN_BUCKET,
            Algorithm.LEAKY_BUCKET);

    @GetMapping("/playground")
    List<Timeline> timelines(@RequestParam int limit, @RequestParam int burst, @RequestParam Shape shape) {
        if (Math.min(limit, burst) < 1 || Math.max(limit, burst) > LARGEST) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "limit and burst must be from 1 to " + LARGEST);
        }
        return ALGORITHMS.stream()
                .map(algorithm -> Timeline.of(algorithm, limit, burst, shape))
                .toList();
    }

    record Floods(Flood without, Flood with) {}

    @GetMapping("/playground/shedding")
    Floods floods() {
        return new Floods(Flood.of(false), Flood.of(true));
    }
}
