package dev.ratelimit.sample;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.spring.RateLimited;
import jakarta.servlet.http.HttpServletResponse;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** One endpoint for each algorithm. The filter also applies the policy "api" to all of them. */
@RestController
@RequestMapping("/api")
class ApiController {

    @GetMapping("/hello")
    @RateLimited(limit = 5, period = "1m")
    Map<String, String> hello() {
        return Map.of("greeting", "Hello");
    }

    @GetMapping("/search")
    @RateLimited("search")
    Map<String, String> search(@RequestParam String q) {
        return Map.of("searched", q);
    }

    @GetMapping("/export")
    @RateLimited(algorithm = Algorithm.FIXED_WINDOW, limit = 20, period = "1m", cost = "#pages")
    Map<String, Integer> export(@RequestParam int pages) {
        return Map.of("exported", pages);
    }

    @GetMapping("/report")
    @RateLimited("monthly")
    Map<String, String> report() {
        return Map.of("report", "All is well");
    }

    @PostMapping("/notify")
    @RateLimited(algorithm = Algorithm.LEAKY_BUCKET, limit = 1, period = "1s", burst = 4, key = "global")
    Map<String, Instant> sendNotification() {
        return Map.of("sent", Instant.now());
    }

    /** Counts to five, one number a second. The slot is held until the stream ends or its client goes. */
    @GetMapping("/stream")
    @RateLimited(algorithm = Algorithm.CONCURRENCY, limit = 2)
    StreamingResponseBody stream(HttpServletResponse response) {
        return out -> {
            for (int i = 1; i <= 5; i++) {
                out.write((i + "\n").getBytes(StandardCharsets.UTF_8));
                response.flushBuffer();
                LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
            }
        };
    }

    /** Limited by the policy "sms" in application.yml, which refunds a message that could not be delivered. */
    @PostMapping("/sms")
    ResponseEntity<Void> sendSms(@RequestParam String to) {
        return ResponseEntity.status(to.equals("unreachable") ? HttpStatus.BAD_GATEWAY : HttpStatus.OK)
                .build();
    }
}
