package dev.ratelimit.benchmarks.readme;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Without the starter on the classpath, the JVM ignores the annotation. */
@SpringBootApplication
public class ReadmeApplication {

    @RestController
    static class Greetings {

        @GetMapping("/hello")
        @RateLimited(limit = 5, period = "1m")
        String hello() {
            return "Hello";
        }
    }
}
