package dev.ratelimit.benchmarks;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Two trivial endpoints: one for the filter's policy, and one with the annotation. */
@EnableAutoConfiguration
@RestController
public class HttpApplication {

    public static void main(String[] args) {
        SpringApplication.run(HttpApplication.class, args);
    }

    @GetMapping("/filter")
    public String filter() {
        return "ok";
    }

    @GetMapping("/annotation")
    @RateLimited(limit = Contender.AMPLE, period = "365d")
    public String annotation() {
        return "ok";
    }
}
